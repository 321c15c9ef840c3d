// Beeps while an alarm waits to be acknowledged: the more urgent, the higher and the more often.

const TONES = { 1: [880, 700], 2: [660, 1400], 3: [520, 2800] }; // hertz, and milliseconds between beeps
const BEEP_S = 0.18;
let audio;

function beep(hertz) {
  if (!document.querySelector("[data-action=sound][aria-checked=true]")) return;
  audio ??= new AudioContext();
  if (audio.state !== "running") audio.resume(); // a browser allows it only after a click on the page
  if (audio.state !== "running") return;
  const tone = new OscillatorNode(audio, { frequency: hertz });
  const volume = new GainNode(audio, { gain: 0.2 });
  volume.gain.exponentialRampToValueAtTime(0.001, audio.currentTime + BEEP_S);
  tone.connect(volume).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + BEEP_S);
}

export default function () {
  let timer;
  return {
    update({ priority }) {
      clearInterval(timer);
      if (!priority) return;
      const [hertz, everyMs] = TONES[priority];
      beep(hertz);
      timer = setInterval(beep, everyMs, hertz);
    },
    remove: () => clearInterval(timer),
  };
}

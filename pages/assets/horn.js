// Beeps while an alarm waits to be acknowledged: the more urgent, the higher and the more often.

const TONES = { 1: [880, 700], 2: [660, 1400], 3: [520, 2800] }; // hertz, and milliseconds between beeps
const BEEP_S = 0.18;
let audio;
let isOn = false;

// The browser keeps this switch, so that it outlasts a restart of the server. A reload turns it off, since a browser
// plays no sound until the page has been clicked.
customElements.define("bw-sound-switch", class extends HTMLElement {
  connectedCallback() {
    const button = Object.assign(document.createElement("button"), { type: "button", role: "switch", ariaLabel: "Alarm sound" });
    const draw = () => Object.assign(button, { ariaChecked: String(isOn), textContent: `Sound: ${isOn ? "on" : "off"}` });
    button.onclick = () => {
      isOn = !isOn;
      draw();
    };
    this.replaceChildren(draw());
  }
});

function beep(hertz) {
  if (!isOn) return;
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

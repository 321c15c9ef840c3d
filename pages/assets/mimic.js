// Moves the belt and its parcels between snapshots, and freezes them when snapshots stop coming.

import createPanel from "./panel.js";

const STALE_S = 3;
const LAG_S = 1; // drawing one refresh behind means that every parcel is known before it comes into view
const MAX_LENGTHS_PER_S = 0.5; // any faster is a blur, so the latest parcels circulate at this pace instead
const CATCH_UP_PER_S = 3;

export default function (root, click) {
  const panel = createPanel(root, click);
  const parcels = new Map();
  const calm = matchMedia("(prefers-reduced-motion: reduce)");
  let line, takenAt, shownM, lastFrame, frame, width;
  const resizing = new ResizeObserver(() => (width = root.querySelector(".parcels")?.clientWidth));
  resizing.observe(root);

  function forget(id) {
    parcels.get(id).box.remove();
    parcels.delete(id);
  }

  function track(fresh) {
    const present = new Set(line.parcels.map((parcel) => parcel.id));
    for (const [id, parcel] of parcels) {
      if (present.has(id)) continue;
      const delivered = parcel.offsetM + line.belt_m >= line.length_m && (parcel.moving || line.rate > 0);
      if (fresh || !delivered) forget(id);
      else Object.assign(parcel, { moving: true, gone: true });
    }
    for (const seen of line.parcels) {
      if (!parcels.has(seen.id)) {
        const box = root.querySelector(".parcels").appendChild(document.createElement("i"));
        box.style.width = `${(100 * seen.length_m) / line.length_m}%`;
        box.style.height = `${Math.min(32, 4 + 12 * seen.weight)}px`;
        parcels.set(seen.id, { box, xM: -Infinity, offsetM: seen.front_m - (seen.moving ? line.belt_m : shownM) });
      }
      const parcel = Object.assign(parcels.get(seen.id), seen);
      if (seen.moving) parcel.offsetM = seen.front_m - line.belt_m;
      if (fresh) parcel.xM = -Infinity;
    }
  }

  function placeParcels(ageS, fast) {
    const circulate = fast && line.parcels.every((parcel) => parcel.moving);
    for (const [id, parcel] of parcels) {
      if (circulate) parcel.xM = (parcel.front_m + ageS * MAX_LENGTHS_PER_S * line.length_m) % line.length_m;
      else if (fast || calm.matches) parcel.xM = parcel.front_m;
      else if (parcel.moving) parcel.xM = Math.max(parcel.xM, parcel.offsetM + shownM);
      else parcel.xM = Math.min(parcel.front_m, Math.max(parcel.xM + 0.02, parcel.offsetM + shownM));
      parcel.box.style.transform = `translateX(${((parcel.xM - parcel.length_m) / line.length_m) * width}px)`;
      if (parcel.gone && (calm.matches || parcel.xM - parcel.length_m > line.length_m)) forget(id);
    }
  }

  // An eye follows the drawn parcels, unless what it reports disagrees with the parcels really there.
  function lightEyes() {
    for (const eye of line.eyes) {
      const covers = (frontM, parcel) => frontM >= eye.at_m && frontM - parcel.length_m <= eye.at_m;
      const truthful = eye.blocked === line.parcels.some((parcel) => covers(parcel.front_m, parcel));
      const drawn = [...parcels.values()].some((parcel) => covers(parcel.xM, parcel));
      root.querySelector(`.eye.${eye.place} .lens`).classList.toggle("blocked", truthful ? drawn : eye.blocked);
    }
  }

  const isFast = () => line.rate > MAX_LENGTHS_PER_S * line.length_m && !calm.matches;

  function animate(now) {
    frame = requestAnimationFrame(animate);
    const stepS = Math.min(0.25, (now - (lastFrame ?? now)) / 1000);
    const ageS = Math.max(0, (now - takenAt) / 1000);
    lastFrame = now;
    root.classList.toggle("stale", ageS > STALE_S);
    if (ageS > STALE_S || !width) return;
    const targetM = line.belt_m + line.rate * (ageS - LAG_S);
    if (calm.matches) shownM = line.belt_m;
    else if (isFast()) shownM += MAX_LENGTHS_PER_S * line.length_m * stepS;
    else shownM += Math.max(0, line.rate + (targetM - shownM) * CATCH_UP_PER_S) * stepS;
    root.querySelector(".cleats").style.transform = `translateX(${((shownM / line.length_m) * width) % 48}px)`;
    for (const pulley of root.querySelectorAll(".pulley")) pulley.style.rotate = `${(shownM / line.length_m) * width / 11}rad`;
    placeParcels(ageS, isFast());
    lightEyes();
  }

  return {
    update(next) {
      panel.update(next);
      const wasFast = line && isFast();
      const newRun = next.run !== line?.run;
      line = next;
      takenAt = performance.now() - line.age_s * 1000;
      width = root.querySelector(".parcels").clientWidth;
      const fresh = newRun || wasFast || isFast() || Math.abs(line.belt_m - shownM) > 1.5 * line.length_m;
      if (newRun) [...parcels.keys()].forEach(forget);
      if (fresh) shownM = line.belt_m - line.rate * LAG_S;
      track(fresh);
      frame ??= requestAnimationFrame(animate);
    },
    remove() {
      cancelAnimationFrame(frame);
      resizing.disconnect();
    },
  };
}

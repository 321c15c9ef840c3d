"""Judging the motor current against what is normal for the load: a rise and its shape, a creep, a fall, a queue."""

from collections import deque
from itertools import islice
from math import hypot, inf
from statistics import fmean

from agent import durations
from agent.catalogue.signs import QUICK_S, Signal
from agent.observations import Observation
from agent.perception.curves import Reading, fit_ramp, slope_of_changes, steepest, upward_trend
from agent.perception.flow import FlowWatch, Stall
from agent.perception.lasting import Lasting
from agent.perception.normal import BLOCK_S, COLD, FOLLOWS_BLOCKS, Block, NormalCurrent
from sim.events import Nameplate

# Shares of normal. The mains alone move the current by a few percent.
RISE = 0.06
CREEP, METERED_CREEP = 0.09, 0.06
QUEUE = 0.025
FALL = 0.12
LULL = 0.15
UNKNOWN_EMPTY = 0.4
UNKNOWN_LOAD = 0.35  # what parcels may add, with no nameplate, until the eyes have counted them for five minutes

POORLY_COUNTED = 1.6  # times the usual margin, where the eyes give only a rough idea of the load
SCATTERS = 4.0  # standard deviations
HEAVY_PARCEL = 3.0  # weights are skewed: one parcel may add this many usual ones to the scatter
RUN_UP_S = 4.0
SHAPE_AFTER_S = 15.0  # how long to watch a rise before saying what shape it has
LONGEST_SHAPE_S = 45.0
LEVEL_FOR_S = 12.0  # a short climb that ended later than this may be the start of a long one
WELL_FOR_S = 25.0
ROLLED_BACK_S = 360.0
SHAPED = 3.0  # standard deviations
STEP = 0.7  # of the whole rise
SHORT_BLOCKS = 2
KEPT_BLOCKS = 120
KEPT_READINGS = 260
KEPT_MINUTES = 240
CLEAR_SHARE = 0.33  # the most standard error at which the parcels' share of a rise is worth stating


class CurrentWatch:
    """Reports how the motor current departs from what is normal for the load."""

    def __init__(self, nameplate: Nameplate | None, flow: FlowWatch, stored_amps: float | None) -> None:
        self.stored_amps = stored_amps  # the normal that memory holds, if any
        self.was_well = False  # at some moment since the last start
        self.normal = NormalCurrent(nameplate, flow.traffic)
        self._flow, self._high_amps = flow, nameplate.high_amps if nameplate else None
        self._readings: deque[tuple[float, float, float]] = deque(maxlen=KEPT_READINGS)  # time, amps, belt-seconds
        self._sum, self._count, self._block_from_s = 0.0, 0, 0.0
        self._blocks: deque[Block] = deque(maxlen=KEPT_BLOCKS)
        self._excess: deque[float] = deque(maxlen=KEPT_BLOCKS)  # of each of those, over what was expected
        self._unlearned: deque[Block] = deque()  # held back until it is plain that no rise began in them
        self._minutes: deque[Reading] = deque(maxlen=KEPT_MINUTES)
        self._rose = Lasting(Signal.CURRENT_ROSE, "motor", 75, 240)
        self._high = Lasting(Signal.CURRENT_STAYS_HIGH, "motor")
        self._creep, self._fell = Lasting(Signal.CURRENT_DRIFT, "motor", 240), Lasting(Signal.CURRENT_FELL, "motor", 90)
        self._queue, self._no_queue = Lasting(Signal.QUEUE_BUILDING, "motor"), Lasting(Signal.NO_QUEUE, "motor")
        self._first_t = self._watch_from_t = self._stopped_t = -inf
        self._high_since_t = self._well_since_t = inf
        self._risen_t, self._last_excess, self._relearning = 0.0, 0.0, False
        self._load_note: tuple[str, dict[str, float]] = "", {}  # the last that could be said of this rise
        self._before_stall: tuple[float, float] | None = None  # when it began, and the excess until then

    @property
    def abnormal(self) -> bool:
        return self._high_since_t < inf or self._creep.on or self._fell.on or self._relearning

    def see(self, t: float, amps: float, now_s: float) -> None:
        if t >= self._watch_from_t and not (self._readings and t <= self._readings[-1][0]):
            self._readings.append((t, amps, now_s))
            self._sum += amps
            self._count += 1

    def stop(self, t: float) -> list[Observation]:
        """Note a stop, and report a rise that it cut short, as far as that got."""
        self._watch_from_t, self._stopped_t, found = inf, t, []
        if self.normal.ready and self._blocks and len(self._readings) > 3 and not self._rose.on:
            parcels, last = self._blocks[-1].parcels, [amps for _, amps, _ in islice(reversed(self._readings), 3)]
            threshold = self._threshold(t, parcels, self._flow.hidden(self._readings[-1][2]), 0.0)
            if sorted(last)[1] - self.normal.expected(parcels) > threshold:
                found = self._report_rise(t, sorted(last)[1], parcels, may_wait=False)
        return found

    def start(self, t: float, now_s: float) -> None:
        self.normal.stood(self._stopped_t, t)
        if self._creep.on:  # it may have been put right
            self.normal.relearn_level()
            self._minutes.clear()
        self._relearning, self.was_well = self._relearning or self._creep.on, False
        self._watch_from_t, self._high_since_t, self._before_stall = t + RUN_UP_S, inf, None
        self._sum, self._count, self._block_from_s = 0.0, 0, now_s
        for kept in (self._readings, self._blocks, self._excess, self._unlearned):
            kept.clear()
        for signal in (self._rose, self._creep, self._fell, self._queue, self._no_queue):
            signal.on = False

    def look(self, t: float, now_s: float, *, undisturbed: bool) -> list[Observation]:
        """Judge the readings since the last call, and learn from them. Call this every few seconds.

        Nothing is learned while the belt is slow or parcels are held up.
        """
        if not self._count:
            return []
        flow, normal, stall = self._flow, self.normal, self._flow.stall(now_s)
        unwatched = flow.unwatched(now_s)
        parcels = flow.traffic.on_belt(self._block_from_s, now_s) + unwatched
        amps = self._sum / self._count
        trust = 0.3 if unwatched and not flow.traffic.metered else 1.0
        if stall or not undisturbed or self._is_unweighed_lull(amps, parcels):
            trust = 0.0
        block = Block(t, amps, parcels, trust)
        self._sum, self._count, self._block_from_s = 0.0, 0, now_s
        self._first_t = t if self._first_t == -inf else self._first_t
        self._blocks.append(block)
        self._excess.append(block.amps - normal.expected(parcels) if normal.ready else 0.0)
        found = self._judge(t, now_s, stall) if normal.ready and len(self._blocks) >= SHORT_BLOCKS else []
        if self._high_since_t < inf or self._fell.on or stall:
            self._unlearned.clear()
            normal.learn(block._replace(trust=0.0))
            return found
        self._unlearned.append(block)
        while len(self._unlearned) > min(self._long_blocks, normal.blocks / 2 if not self._relearning else 0):
            normal.learn(self._unlearned.popleft())
        if normal.ready and (not self._minutes or t - self._minutes[-1][0] >= 60):
            self._minutes.append((t, normal.level))
            found += self._look_for_creep(t)
        return found

    def _is_unweighed_lull(self, amps: float, parcels: float) -> bool:
        """Whether the belt is nearly empty, while nothing tells what parcels add.

        Such a stretch must not become the normal, or any load would be a rise.
        """
        normal, traffic = self.normal, self._flow.traffic
        if traffic.uncounted:
            return amps < (1 - LULL) * normal.level
        return normal.load_share is None and traffic.sampled and parcels < max(0.5, normal.usual_parcels / 2)

    @property
    def _long_blocks(self) -> int:
        """How many blocks a small rise must last. Random traffic brings runs of heavy parcels."""
        traffic = self._flow.traffic
        return round(min(240.0, max(60.0 if traffic.metered else 180.0, 3 * traffic.transit_s)) / BLOCK_S)

    @property
    def _margin(self) -> float:
        """The factor on each threshold, which is larger where the parcels are poorly counted."""
        return POORLY_COUNTED if self._flow.traffic.sampled or not self._flow.traffic.knows_lags else 1.0

    def _threshold(self, t: float, parcels: float, hidden: float, over_s: float) -> float:
        """How far over what is expected the mean of `over_s` seconds must be, to count as a rise."""
        normal, traffic = self.normal, self._flow.traffic
        skew = 0.0 if traffic.metered else HEAVY_PARCEL * normal.per_parcel / max(1.0, over_s / traffic.transit_s)
        chance = SCATTERS * normal.scatter(parcels, over_s) + skew
        allowed = normal.cold(t) * normal.level + 1.5 * hidden * normal.per_parcel
        if traffic.uncounted:  # any load that has been seen may come again
            unseen = UNKNOWN_LOAD * normal.level * FOLLOWS_BLOCKS / (FOLLOWS_BLOCKS + normal.blocks)
            return normal.busiest - normal.level + hypot(POORLY_COUNTED * RISE * normal.level, unseen) + allowed
        if normal.load_share is None and not traffic.metered and normal.blocks < FOLLOWS_BLOCKS:
            allowed += UNKNOWN_LOAD * normal.level
        return self._margin * hypot(RISE * normal.level, chance, normal.doubt(parcels)) + allowed

    def _judge(self, t: float, now_s: float, stall: Stall | None) -> list[Observation]:
        blocks, excess, normal = self._blocks, self._excess, self.normal
        parcels = (blocks[-1].parcels + blocks[-2].parcels) / 2
        hidden = 0.0 if self._rose.on else self._flow.hidden(now_s)
        short, over = (excess[-1] + excess[-2]) / 2, 0.0
        if short > RISE * normal.level / 3:
            count = min(self._long_blocks, len(excess))
            long = fmean(islice(reversed(excess), count))
            usual = fmean(block.parcels for block in islice(reversed(blocks), count))
            over = max(
                min(short, excess[-1]) / self._threshold(t, parcels, hidden, 0.0),
                min(long, 2 * short) / self._threshold(t, usual, hidden, count * BLOCK_S),
            )
        amps = normal.expected(parcels) + short
        self.was_well |= over < 0.5 and not (self._relearning or self._is_fallen(amps))
        found = self._follow_rise(t, over, amps, parcels) + self._follow_fall(t, amps)
        return found + self._follow_stall(t, short, parcels, stall)

    def _follow_rise(self, t: float, over: float, amps: float, parcels: float) -> list[Observation]:
        if not self._rose.on:
            needed = 0.75 if self._high_since_t < inf else 1
            self._high_since_t = min(self._high_since_t, t) if over >= needed else inf
            is_due = t - self._high_since_t >= SHAPE_AFTER_S
            waits = t - self._high_since_t < LONGEST_SHAPE_S
            return self._report_rise(t, amps, parcels, may_wait=waits) if is_due else []
        if over >= 0.4:
            self._well_since_t = inf
            return self._report_still_high(t) if self._rose.due(t) else []
        if parcels >= self.normal.usual_parcels / 2:  # heavy parcels cannot show on an empty belt
            self._well_since_t = min(self._well_since_t, t)
        elif self._well_since_t == inf and parcels < 0.5 and not self._load_note[1]:
            self._load_note = "; the excess went away when the belt was empty", {"by_load": 1.0}
            return [self._high.say(t, f"Current is {self._against(amps, parcels)}{self._load_note[0]}", by_load=1.0)]
        if t - self._well_since_t < WELL_FOR_S:
            return []
        self._high_since_t = inf
        return self._rose.end(t, f"Current is back to normal: {self._against(amps, parcels)}")

    def _report_rise(self, t: float, amps: float, parcels: float, *, may_wait: bool) -> list[Observation]:
        normal, on_belt, unwatched = self.normal, self._flow.traffic.on_belt, self._flow.unwatched
        readings = [(at, read - normal.expected(on_belt(s, s) + unwatched(s))) for at, read, s in self._readings]
        ramp, expected = fit_ramp(readings), normal.expected(parcels)
        if may_wait and ramp.took_s <= QUICK_S and t - ramp.began_t - ramp.took_s < LEVEL_FOR_S:
            return []
        self._rose.due(t)
        self._load_note = "", {}
        if ramp.took_s > QUICK_S:  # the level has followed its first minutes
            normal.level = min([normal.level, *(level for at, level in self._minutes if t - at < ROLLED_BACK_S)])
            expected = normal.expected(parcels)
        self._high_since_t, self._well_since_t = min(self._high_since_t, t), inf
        self._risen_t, self._last_excess = ramp.began_t + ramp.took_s, amps - expected
        text = self._against(amps, parcels) + self._flow.traffic.counts(self._readings[-1][2])
        # It was already high when these readings began, or the parcels' weights hide its shape.
        if ramp.rise < max((amps - expected) / 2, SHAPED * normal.scatter(parcels)):
            self._risen_t = readings[0][0]
            return [self._rose.say(t, f"Current is high: {text}", amps, expected)]
        climb = [excess for at, excess in readings if at >= ramp.began_t - 5]
        is_step = steepest(climb) >= STEP * max(ramp.rise, amps - expected)
        took_s = 1.0 if is_step and ramp.took_s > QUICK_S else ramp.took_s
        how = "in one step" if took_s <= 1 else f"over {durations.rough(took_s)}"
        return [self._rose.say(t, f"Current rose {how} to {text}", amps, expected, took_s=took_s, began_t=ramp.began_t)]

    def _report_still_high(self, t: float) -> list[Observation]:
        recent = list(self._blocks)[-self._long_blocks // 2 :]
        amps, parcels = fmean(block.amps for block in recent), fmean(block.parcels for block in recent)
        expected = self.normal.expected(parcels)
        grew, self._last_excess = (amps - expected) / max(self._last_excess, 1e-6), amps - expected
        measured = self._by_load([block for block in self._blocks if block.t > self._risen_t], self.normal.level)
        note, detail = self._load_note = measured if measured[1] else self._load_note
        text = f"Current is still high: {self._against(amps, parcels)}{note}"
        return [self._high.say(t, text, amps, expected, grew=grew, **detail)]

    def _by_load(self, blocks: list[Block], normal_amps: float) -> tuple[str, dict[str, float]]:
        """How much of the excess comes and goes with the parcels, where the load has varied enough to tell."""
        counts, amps = [block.parcels for block in blocks], [block.amps for block in blocks]
        is_miscounted = self._flow.traffic.metered and self._flow.hidden(self._block_from_s) >= 1
        fit = None if self._before_stall or is_miscounted else slope_of_changes(counts, amps, 3)
        if fit is None:
            return "", {}
        slope, error = fit
        normal, parcels = self.normal, fmean(counts)
        excess = fmean(amps) - normal.expected(parcels) + normal.level - normal_amps
        share = (slope - normal.per_parcel) * parcels / excess if excess > 0 else 0.0
        if excess <= 0 or error * parcels / excess > CLEAR_SHARE * max(1.0, share):
            return "", {}
        return f"; {min(1.0, max(0.0, share)):.0%} of the excess comes and goes with the parcels", {"by_load": share}

    def _look_for_creep(self, t: float) -> list[Observation]:
        normal, parcels = self.normal, self.normal.usual_parcels
        least = (METERED_CREEP if self._flow.traffic.metered else CREEP) * self._margin
        base, cold = self.stored_amps or normal.floor, normal.cold(t)
        if self.stored_amps and not self._flow.traffic.metered:  # a run may begin on a cold drive
            cold = max(cold, COLD * min(1.0, max(0.0, 2 - (t - self._first_t) / 1_200)))
        over = (normal.level - base) / (hypot(least * base, normal.level_doubt()) + cold * base)
        was_creeping, self._relearning = self._relearning, self._relearning and len(self._minutes) < 2
        normal.holds_shape = over >= 0.6
        if over >= (0.6 if was_creeping or self._creep.on else 1) and not self._relearning and self._creep.due(t):
            note, detail = self._by_load(list(self._blocks), base)
            text = f"Current has crept to {normal.level:.1f} A under the usual load; normal is {base:.1f} A{note}"
            if slope := upward_trend(list(self._minutes)):
                detail["share_an_hour"] = 3_600 * slope / base
            if slope and self._high_amps and normal.level < self._high_amps:
                detail["limit_in_s"] = (self._high_amps - normal.level) / slope
                text += f"; limit in {durations.rough(detail['limit_in_s'])}"
            return [self._creep.say(t, text, normal.level, base, **detail)]
        return self._creep.end(t, f"Current is back to {self._against(normal.level, parcels)}") if over < 0.5 else []

    def _empty_amps(self) -> float:
        """The least that an empty belt can be expected to draw."""
        normal = self.normal
        level, by_count = min(normal.level, normal.floor), 1.3 * normal.per_parcel * normal.usual_parcels
        unsure = normal.load_share is None and (self._flow.traffic.sampled or not self._flow.traffic.knows_lags)
        return level * UNKNOWN_EMPTY if unsure else level - max(by_count, (normal.load_share or 0.0) * level)

    def _is_fallen(self, amps: float) -> bool:
        return amps < self._empty_amps() * (1 - FALL) - self.normal.doubt(self.normal.usual_parcels)

    def _follow_fall(self, t: float, amps: float) -> list[Observation]:
        if not self._is_fallen(amps):
            return self._fell.end(t, f"Current is back up to {amps:.1f} A") if amps > self._empty_amps() else []
        text = f"Current is down to {amps:.1f} A; even an empty belt draws {self._empty_amps():.1f} A"
        return [self._fell.say(t, text, amps, self._empty_amps())] if self._fell.due(t) else []

    def _follow_stall(self, t: float, excess: float, parcels: float, stall: Stall | None) -> list[Observation]:
        """Report whether parcels that no eye saw leave still weigh on the motor. If not, the eye is wrong."""
        if stall is None:
            self._before_stall, self._queue.on, self._no_queue.on = None, False, False
            return []
        if self._before_stall is None:
            earlier = [over for block, over in zip(self._blocks, self._excess, strict=True) if block.t <= stall.since_t]
            self._before_stall = stall.since_t, fmean(earlier[-3:] or self._excess)
        normal, gained = self.normal, excess - self._before_stall[1]
        weight = stall.missing * normal.per_parcel
        noise = hypot(QUEUE * normal.level, 3 * normal.scatter(normal.usual_parcels + parcels))
        if stall.missing < 2 or self._queue.on or self._no_queue.on:
            return []
        due = f"the {stall.missing} parcels that should have left the belt"
        if gained > max(noise, weight / 2) and self._queue.due(t):
            return [self._queue.say(t, f"Current is up by {gained:.1f} A, as if {due} were still on it")]
        if weight > noise and gained < weight / 3 and self._no_queue.due(t):
            return [self._no_queue.say(t, f"The motor is not carrying {due}")]
        return []

    def _against(self, amps: float, parcels: float) -> str:
        spread = 2 * self.normal.scatter(parcels)
        return f"{amps:.1f} A; normal at this load is {self.normal.expected(parcels):.1f} +/- {max(0.1, spread):.1f} A"

// Numbers as text, and where an axis puts its ticks.
const units = (() => {
  const MINUTE = 60, HOUR = 3600, DAY = 86400, YEAR = 365 * DAY;
  const CLOCK_STEPS = [1, 2, 5, 10, 15, 30].flatMap(n => [n, n * MINUTE])
    .concat([1, 2, 3, 6, 12].map(n => n * HOUR), [1, 2, 5, 10, 20, 50, 100, 200].map(n => n * DAY))
    .sort((a, b) => a - b);

  const decimal = (v, places) => (v + 0).toLocaleString("en-US", {maximumFractionDigits: Math.min(places, 8)});

  // roundStep is the smallest of 1, 2 or 5 times a power of ten that is at least v.
  function roundStep(v) {
    const power = 10 ** Math.floor(Math.log10(v));
    return power * [1, 2, 5, 10].find(n => n * power >= v * 0.999999);
  }

  // The names of 1024 to the power of 0, 1, 2 and so on, as the rest of the report writes them.
  const SIZE_NAMES = JSON.parse(document.getElementById("size-names").textContent);

  function byteUnit(v) {
    const power = Math.max(0, Math.min(SIZE_NAMES.length - 1, Math.floor(Math.log2(Math.abs(v) || 1) / 10)));
    return {size: 1024 ** power, suffix: " " + SIZE_NAMES[power]};
  }

  // scale is the multiple of a unit that suits values about as large as v, and its name.
  function scale(unit, v) {
    if (unit === "bytes") return byteUnit(v);
    if (unit === "seconds") return Math.abs(v) < 1 ? {size: 0.001, suffix: " ms"} : {size: 1, suffix: " s"};
    return {size: 1, suffix: unit === "percent" ? "%" : ""};
  }

  // The least that a vertical axis spans. Bytes and counts are whole, and get four steps of one.
  const LEAST_HEIGHTS = new Map([["percent", 1], ["seconds", 0.001]]);
  const leastHeight = unit => LEAST_HEIGHTS.get(unit) ?? 4;

  // elapsed leaves out the parts that are finer than step.
  function elapsed(v, step) {
    if (step >= YEAR) return decimal(v / YEAR, 1) + " years";
    let rest = Math.round(Math.abs(v) * 1000) / 1000;
    const parts = [];
    for (const [size, name] of [[DAY, "d"], [HOUR, "h"], [MINUTE, "m"]]) {
      if (rest >= size) parts.push(Math.floor(rest / size) + name);
      rest %= size;
    }
    const seconds = decimal(rest, step < 1 ? 3 : 0);
    if (step < MINUTE && seconds !== "0") parts.push(seconds + "s");
    return (v < 0 ? "-" : "") + (parts.join(" ") || "0");
  }

  function date(v, step) {
    const time = new Date(v * 1000);
    if (isNaN(time)) return "";
    const [day, clock] = time.toISOString().split("T");
    const short = time.toLocaleDateString("en-GB", {day: "numeric", month: "short", timeZone: "UTC"});
    if (step === 0) return `${day} ${clock.slice(0, 8)} UTC`;
    if (step >= 20 * DAY) return day;
    if (v % DAY === 0) return short;
    return (step >= HOUR ? short + " " : "") + clock.slice(0, step < 1 ? 12 : step < MINUTE ? 8 : 5);
  }

  // ticks gives at most about count round values, with their labels.
  function ticks(unit, min, max, count) {
    const least = (max - min) / Math.max(count, 1);
    if (!(least > 0)) return {values: [], labels: []};
    let step, label;
    if (unit === "elapsed" || unit === "date") {
      step = least < 1 ? roundStep(least) : CLOCK_STEPS.find(s => s >= least) ?? roundStep(least / YEAR) * YEAR;
      label = v => (unit === "date" ? date : elapsed)(v, step);
    } else {
      const {size, suffix} = scale(unit, max / 4);
      step = Math.max(roundStep(least / size) * size, LEAST_HEIGHTS.has(unit) ? 0 : 1);
      label = v => decimal(v / size, 8) + suffix;
    }
    const values = [];
    for (let i = Math.ceil(min / step); i * step <= max && values.length < 100; i++) values.push(i * step);
    return {values, labels: values.map(label)};
  }

  // exact writes one value for the cursor's readout.
  function exact(unit, v) {
    if (unit === "date") return date(v, 0);
    if (unit === "elapsed") return elapsed(Math.round(v * 10) / 10, v < HOUR ? 0.1 : 1);
    const {size, suffix} = scale(unit, v);
    return decimal(v / size, 2) + suffix;
  }

  return {ticks, exact, leastHeight};
})();

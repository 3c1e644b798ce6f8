// The impact charts, as SVG that follows the page's colours. Their units are about a pixel on a phone.

const WIDTH = 330;
const ARMS = { routed: "routed", held_out: "held out" };
const percent = (share) => `${Math.round(100 * share)}%`;

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity));
  return element;
}

const label = (x, y, text, anchor = "start") => shape("text", { x, y, "text-anchor": anchor }, text);
const chart = (height, description, ...children) =>
  shape("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": description }, children);

/** Draws the share of each arm that was answered over time, as steps within their 95% bands. */
export function answeredOverTime(curves) {
  const [left, right, top, bottom] = [42, WIDTH - 14, 30, 200];
  const end = curves.routed.at(-1).hours;
  const x = (hours) => left + ((right - left) * hours) / end;
  const y = (share) => bottom - (bottom - top) * share;
  const steps = (points, key) =>
    points.flatMap((point, place) => [point, points[place + 1] ?? point].map(({ hours }) => `${x(hours)},${y(point[key])}`));
  const arm = ([name, text], place) =>
    shape("g", { class: name },
      shape("polygon", { class: "band", points: [...steps(curves[name], "high"), ...steps(curves[name], "low").reverse()].join(" ") }),
      shape("polyline", { class: "curve", points: steps(curves[name], "value").join(" ") }),
      shape("path", { class: "curve", d: `M${left + 110 * place} 10 h24` }),
      label(left + 110 * place + 30, 14, text));

  const [unit, hoursInUnit] = end > 48 ? ["days", 24] : end > 2 ? ["hours", 1] : ["minutes", 1 / 60];
  const span = end / hoursInUnit;
  const gap = [1, 2, 6, 20].find((each) => span / each <= 8);
  const ticks = Array.from({ length: Math.floor(span / gap) + 1 }, (_, place) => place * gap);
  const ends = Object.entries(ARMS).map(([name, text]) => `${percent(curves[name].at(-1).value)} of ${text} questions`);
  return chart(242, `Answered after ${Math.round(span)} ${unit}: ${ends.join(", ")}`,
    [0, 0.25, 0.5, 0.75, 1].map((share) => [
      shape("path", { class: "grid", d: `M${left} ${y(share)} H${right}` }),
      label(left - 6, y(share) + 4, percent(share), "end"),
    ]),
    ticks.map((tick) => label(x(tick * hoursInUnit), bottom + 17, tick, "middle")),
    label(WIDTH / 2, bottom + 36, `${unit} since the question was due to be routed`, "middle"),
    Object.entries(ARMS).map(arm));
}

/** Draws the shares of the invitations that were answered and passed on. */
export function invitationShares({ invitations, answers, passes }) {
  const [left, longest, rowHeight] = [76, WIDTH - 120, 26];
  const shares = Object.entries({ answered: answers / invitations, "passed on": passes / invitations });
  const bar = ([name, share], place) => [
    label(0, place * rowHeight + 17, name),
    shape("rect", { class: "band", x: left, y: place * rowHeight + 4, width: longest, height: 17 }),
    shape("rect", { class: "bar", x: left, y: place * rowHeight + 4, width: longest * share, height: 17 }),
    label(WIDTH, place * rowHeight + 17, percent(share), "end"),
  ];
  const description = shares.map(([name, share]) => `${percent(share)} ${name}`).join(", ");
  return chart(shares.length * rowHeight, `Invitations: ${description}`, shares.map(bar));
}

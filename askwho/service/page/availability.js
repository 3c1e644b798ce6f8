// Marks people who cannot be sent a question today.

import { get } from "./api.js";
import { badge } from "./dom.js";

/** Resolves to a Map from each of these people's ids to their availability. */
export async function availabilityOf(people) {
  if (!people.length) return new Map();
  const found = await get("availability", new URLSearchParams(people.map(({ id }) => ["person", id])));
  return new Map(found.map((each) => [each.id, each]));
}

/** Returns a badge for each thing that keeps a person from being asked. There is none if they can be. */
export function marks({ opted_out, away, today, daily_cap }) {
  if (opted_out) return [badge("opted out", "bad")];
  return [away && badge("away", "warn"), today >= daily_cap && badge(`full today: ${today} of ${daily_cap}`, "warn")].filter(Boolean);
}

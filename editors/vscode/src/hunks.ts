import type { ChangeDetail, Hunk } from './protocol';

/**
 * The number that a hunk of `before` has in `now`, unless it has changed or has a twin.
 * Settling a hunk renumbers the rest, and the editor redraws their buttons only after a delay.
 */
export function renumbered(number: number, before: ChangeDetail, now: ChangeDetail) {
  const wanted = before.hunks.find((hunk) => hunk.number === number);
  if (!wanted) return undefined;
  const text = textOf(wanted, before);
  const alike = (detail: ChangeDetail) => detail.hunks.filter((h) => textOf(h, detail) === text);
  const [found, twin] = alike(now);
  return twin || alike(before).length > 1 ? undefined : found?.number;
}

function textOf({ oldStart, oldEnd, newStart, newEnd }: Hunk, detail: ChangeDetail): string {
  const lines = (text: string | null) => text?.split(/\r?\n/) ?? [];
  return JSON.stringify([
    lines(detail.old).slice(oldStart, oldEnd),
    lines(detail.new).slice(newStart, newEnd),
  ]);
}

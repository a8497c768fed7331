import { Icon, ProgressBar } from '../common/controls';
import { printable } from '../common/format';
import { isBusy, type Panel } from './panel';

/** Under the last turn: what Onyx is doing, and the messages that wait for it. */
export function Activity({ panel }: { panel: Panel }) {
  const { progress, outbox, questions, entries } = panel;
  const rows = entries.findLast(({ kind }) => kind === 'running')?.rows ?? [];
  const isSilent = !rows.some((row) => 'isOpen' in row && row.isOpen);
  return (
    <>
      {progress.map(({ label, done, total }) => (
        <div class="activity">
          <Icon name="loading" />
          <span class="grow">{printable(label)}</span>
          {total > 0 && <ProgressBar label={label} done={done} total={total} />}
        </div>
      ))}
      {isBusy(panel) && isSilent && !progress.length && !questions.length && (
        <div class="activity">
          <Icon name="loading" /> Working…
        </div>
      )}
      {outbox.map(({ text, isQueued }) => (
        <div class={isQueued ? 'outgoing queued' : 'outgoing'} dir="auto">
          {isQueued && (
            <div class="caption">
              <Icon name="clock" /> Queued for the next step
            </div>
          )}
          {printable(text)}
        </div>
      ))}
    </>
  );
}

// The controls around the input.

import { useState } from 'preact/hooks';
import type { ContextUse, State } from '../../src/protocol';
import { Button, Icon, IconButton } from '../common/controls';
import { capitalized, printable, splitPath, withLines } from '../common/format';
import { post } from '../common/host';
import { Menu, moved } from './Menu';
import { isBusy, type Panel } from './panel';

const PERCENT_NEARLY_FULL = 85;

export function Chip(props: { panel: Panel; toggle: () => void; mention: () => void }) {
  const { chip, withheld } = props.panel;
  const path = printable(chip?.path ?? '');
  const name = withLines(splitPath(path)[0], chip?.lines ?? null);
  const isOff = chip && withheld.includes(chip.path);
  return (
    <div class="chips">
      <IconButton icon="mention" label="Attach a file or symbol" onClick={props.mention} />
      {chip && (
        <Button
          class={isOff ? 'chip-off' : 'chip'}
          label={isOff ? `Attach ${path}` : `Remove ${withLines(path, chip.lines)}`}
          title={`${path} ${isOff ? 'is left out of' : 'goes with'} your message`}
          onClick={props.toggle}
        >
          <Icon name={isOff ? 'add' : chip.lines ? 'list-selection' : 'file'} />
          <span class="clip">{name}</span>
          {!isOff && <Icon name="close" />}
        </Button>
      )}
    </div>
  );
}

export function Toolbar({ panel, send }: { panel: Panel; send: () => void }) {
  const { state, draft, health } = panel;
  const model = printable(state?.model ?? 'Choose a model');
  const hasText = Boolean(draft.trim());
  return (
    <div class="toolbar">
      {state?.mode && <ModePicker state={state} />}
      {state && (
        <Button
          class="quiet picker"
          label={`Model: ${model}`}
          title={`Model: ${model}`}
          onClick={() => post({ type: 'pickModel' })}
        >
          <span class="clip">{model}</span>
          <Icon name="chevron-down" />
        </Button>
      )}
      <span class="grow" />
      {state?.context && <Meter use={state.context} />}
      {state?.mode && !state.worktree && !isBusy(panel) && (
        <IconButton
          icon="git-branch"
          label="Run in a worktree"
          onClick={() => post({ type: 'worktree', action: 'start' })}
        />
      )}
      {isBusy(panel) && (
        <IconButton
          icon="debug-stop"
          class={hasText ? '' : 'primary'}
          label="Stop"
          title="Stop (Escape)"
          onClick={() => post({ type: 'stop' })}
        />
      )}
      {(hasText || !isBusy(panel)) && (
        <IconButton
          icon="arrow-up"
          class={hasText ? 'primary' : ''}
          label="Send"
          title="Send (Enter)"
          disabled={!hasText || health.kind === 'broken'}
          onClick={send}
        />
      )}
    </div>
  );
}

function ModePicker({ state: { mode, modes } }: { state: State }) {
  const [active, setActive] = useState<number | null>(null);
  const current = modes.findIndex(({ name }) => name === mode);
  const label = capitalized(mode ?? '');
  const choose = (index: number) => {
    setActive(null);
    if (modes[index] && index !== current) post({ type: 'setMode', mode: modes[index].name });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const next = moved(active ?? current, modes.length, event);
    if (next !== null) setActive(active === null ? current : next);
    else if (active !== null && event.key === 'Escape') setActive(null);
    else if (active !== null && ['Enter', ' '].includes(event.key)) choose(active);
    else return;
    event.preventDefault();
  };
  const options = modes.map(({ name, description }) => ({
    icon: name === mode ? 'check' : 'blank',
    label: capitalized(name),
    detail: capitalized(description.replace(/^\w+ mode: /, '').replaceAll('`', '')),
  }));
  return (
    <>
      <button
        type="button"
        class={`button quiet picker mode ${mode}`}
        role="combobox"
        aria-label="Mode"
        aria-expanded={active !== null}
        aria-controls={active === null ? undefined : 'modes'}
        aria-activedescendant={active === null ? undefined : `modes-${active}`}
        title="How much the agent may do without asking"
        onClick={() => setActive(active === null ? current : null)}
        onKeyDown={onKeyDown}
        onFocusOut={() => setActive(null)}
      >
        {label}
        <Icon name="chevron-down" />
      </button>
      {active !== null && <Menu id="modes" label="Modes" {...{ options, active, choose }} />}
    </>
  );
}

function Meter({ use: { tokens, window } }: { use: ContextUse }) {
  const percent = Math.min(Math.ceil((100 * tokens) / (window || 1)), 100);
  const text = `${tokens.toLocaleString('en')} of ${window.toLocaleString('en')} tokens`;
  return (
    <span
      class={percent < PERCENT_NEARLY_FULL ? 'meter' : 'meter full'}
      role="meter"
      aria-label="Context"
      aria-valuenow={percent}
      aria-valuetext={text}
      title={`Context: ${text}`}
    >
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="6" />
        <circle cx="8" cy="8" r="6" pathLength="100" stroke-dasharray={`${percent} 100`} />
      </svg>
      {percent}%
    </span>
  );
}

import type { Job, ModelCard, Role } from '../../src/messages';
import { amount } from '../../src/modelCards';
import { Button, IconButton, ProgressBar } from '../common/controls';
import { compact, printable } from '../common/format';
import { post } from '../common/host';

const ROLES: Record<Role, string> = {
  chat: 'chat',
  completion: 'autocomplete',
  nextedit: 'Onyx Tab',
  draft: 'draft tokens',
  embeddings: 'search',
};

interface CardProps {
  model: ModelCard;
  job: Job | undefined;
  /** Whether it stands in the list of installed models. */
  isOwned?: boolean;
}

export function Card({ model, job, isOwned = false }: CardProps) {
  const { name, size, parameters, context, downloads } = model;
  const facts = [
    size && amount(size),
    parameters && `${compact(parameters)} parameters`,
    context && `${compact(Math.round(context / (context % 1024 ? 1000 : 1024)) * 1000)} context`,
    downloads && `${compact(downloads)} downloads`,
    model.licence,
    model.date && `added ${model.date}`,
  ];
  return (
    <li class="model" aria-label={printable(name)}>
      <div class="model-head">
        <h4 class="grow">{printable(name)}</h4>
        {isOwned && !job && (
          <IconButton
            icon="trash"
            label={`Remove ${printable(name)}`}
            title="Remove"
            onClick={() => post({ type: 'remove', name })}
          />
        )}
      </div>
      <p class="caption">{printable(facts.filter(Boolean).join(' · '))}</p>
      <div class="badges">
        {model.active.map((role) => (
          <span class="badge good">Active for {ROLES[role]}</span>
        ))}
        {model.recommended && !isOwned && (
          <span class="badge advice">Recommended for your hardware</span>
        )}
        {model.installed && !isOwned && !model.active.length && (
          <span class="badge">Installed</span>
        )}
        {model.light && (
          <span
            class="badge caution"
            title="Quick, but weaker: it has 3 billion parameters or fewer"
          >
            Light model
          </span>
        )}
        {!model.fits && <span class="badge caution">Too large for this machine</span>}
        {!model.commercial && <span class="badge caution">Not for commercial use</span>}
      </div>
      {job ? <Running job={job} /> : <Actions model={model} />}
    </li>
  );
}

function Actions({ model }: { model: ModelCard }) {
  const { name, role, active, installed } = model;
  if (!installed && role !== 'embeddings') {
    return (
      <div class="buttons">
        <Button
          class={model.recommended ? 'primary' : ''}
          label={`Download ${printable(name)}`}
          onClick={() => post({ type: 'download', name })}
        >
          Download
        </Button>
      </div>
    );
  }
  const roles: Role[] = role === 'chat' ? ['chat', 'completion'] : [role];
  return (
    <div class="buttons">
      {roles
        .filter((role) => !active.includes(role))
        .map((role) => (
          <Button onClick={() => post({ type: 'use', name, role })}>
            {installed ? `Use for ${ROLES[role]}` : 'Download and use'}
          </Button>
        ))}
    </div>
  );
}

export function Running({ job: { name, label, done, total } }: { job: Job }) {
  const text = printable(label) || 'Working…';
  return (
    <div class="job">
      <span class="caption clip grow" title={text}>
        {total > 1e6 ? `${amount(done)} of ${amount(total)} · ${text}` : text}
      </span>
      <IconButton
        icon="close"
        label={`Cancel ${printable(name)}`}
        title="Cancel"
        onClick={() => post({ type: 'cancel', name })}
      />
      <ProgressBar label={text} done={done} total={total} />
    </div>
  );
}

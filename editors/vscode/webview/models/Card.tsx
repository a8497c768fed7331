import type { Job, ModelCard, Role } from '../../src/messages';
import { amount } from '../../src/modelCards';
import { Button, IconButton, ProgressBar } from '../common/controls';
import { capitalized, compact, printable } from '../common/format';
import { post } from '../common/host';

const ROLES: Record<Role, string> = {
  chat: 'chat',
  completion: 'autocomplete',
  nextedit: 'Onyx Tab',
  draft: 'draft tokens',
  embeddings: 'search',
};

const REMOVABLE = ['downloaded', 'added'];

interface CardProps {
  model: ModelCard;
  job: Job | undefined;
  /** Whether it stands in the list of installed models. */
  isOwned?: boolean;
  /** Whether no model plays its role yet. */
  isWanted?: boolean;
}

export function Card({ model, job, isOwned = false, isWanted = false }: CardProps) {
  const { name, size, parameters, context, downloads, source } = model;
  const isRemovable = REMOVABLE.includes(source ?? '');
  const facts = [
    size && amount(size),
    model.download && !model.installed && `${amount(model.download)} to download`,
    parameters && `${compact(parameters)} parameters`,
    context && `${compact(Math.round(context / (context % 1024 ? 1000 : 1024)) * 1000)} context`,
    downloads && `${compact(downloads)} downloads`,
    model.licence,
    model.date && `added ${model.date}`,
    !isRemovable && source !== 'folder' && source && `from ${source}`,
  ];
  return (
    <li class="model" aria-label={printable(name)}>
      <div class="model-head">
        <h4 class="grow">{printable(name)}</h4>
        {isRemovable && !job && (
          <IconButton
            icon="trash"
            label={`Remove ${printable(name)}`}
            title="Remove"
            onClick={() => post({ type: 'remove', name })}
          />
        )}
      </div>
      {model.about && <p>{printable(capitalized(model.about))}</p>}
      <p class="caption facts">
        {facts.filter(Boolean).map((fact) => (
          <span>{printable(String(fact))}</span>
        ))}
      </p>
      <div class="badges">
        {model.active.map((role) => (
          <span class={model.installed ? 'badge good' : 'badge'}>
            {model.installed ? 'Active' : 'Chosen'} for {ROLES[role]}
          </span>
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
        {model.gated && <span class="badge caution">Needs a Hugging Face token</span>}
        {!model.commercial && <span class="badge caution">Not for commercial use</span>}
      </div>
      {job ? <Running job={job} /> : <Actions model={model} isWanted={isWanted} />}
    </li>
  );
}

function Actions({ model, isWanted }: { model: ModelCard; isWanted: boolean }) {
  const { name, role, active, installed } = model;
  const shown = printable(name);
  if (!installed) {
    return (
      <div class="buttons">
        <Button
          class={model.recommended ? 'primary' : ''}
          label={`Download ${isWanted ? 'and use ' : ''}${shown}`}
          onClick={() => post(isWanted ? { type: 'use', name, role } : { type: 'download', name })}
        >
          {isWanted ? 'Download and use' : 'Download'}
        </Button>
      </div>
    );
  }
  // A search result is a repository. Its file has a card of its own among the installed models.
  if (model.downloads !== null) return null;
  const roles: Role[] = role === 'chat' ? ['chat', 'completion'] : [role];
  return (
    <div class="buttons">
      {roles
        .filter((role) => !active.includes(role))
        .map((role) => (
          <Button
            label={`Use for ${ROLES[role]}: ${shown}`}
            onClick={() => post({ type: 'use', name, role })}
          >
            Use for {ROLES[role]}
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

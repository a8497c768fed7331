// What each tab of the Models view holds.

import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Job, Library, ModelCard, Role, SearchOrder, ToModels } from '../../src/messages';
import { Alert, Button, Fold, Icon, IconButton, isComposing } from '../common/controls';
import { printable } from '../common/format';
import { post } from '../common/host';
import { Card } from './Card';

const SECTIONS: [Role, string][] = [
  ['chat', 'Chat'],
  ['completion', 'Autocomplete'],
  ['nextedit', 'Onyx Tab (next edit)'],
  ['draft', 'Draft models'],
];
const ORDERS: Record<SearchOrder, string> = {
  popular: 'Popular',
  name: 'Name',
  vram: 'VRAM',
  context: 'Context',
};

interface TabProps {
  library: Library;
  jobs: Job[];
}

/** `found` is null until the answer comes. */
export interface Search {
  query: string;
  order: SearchOrder;
  found: ToModels['found'] | null;
}

/** What to offer a user who has no model yet. */
export function isAdvised({ recommended, role }: ModelCard): boolean {
  return recommended && role === 'chat';
}

export function Installed({ library, jobs, browse }: TabProps & { browse: () => void }) {
  const { installed, missing, server } = library;
  const recommended = library.catalog.filter(isAdvised);
  return (
    <>
      {missing.models ? (
        <Missing plugin={missing.models} feature="Running models on this machine" />
      ) : (
        <>
          {!installed.length && <p>No model is installed yet.</p>}
          {!installed.length && (
            <Cards title="Recommended" models={recommended} jobs={jobs} isWanted />
          )}
          <ByRole models={installed} jobs={jobs} owned={installed} isOwned />
          <div class="buttons">
            <Button onClick={browse}>Browse models</Button>
            <Button onClick={() => post({ type: 'addFile' })}>Add from a file…</Button>
          </div>
        </>
      )}
      <Section title="Model server">
        {missing.server ? (
          <Missing plugin={missing.server} feature="Using a model server" />
        ) : (
          <>
            <p class={server ? '' : 'caption'}>
              {printable(server ?? 'Use Ollama, LM Studio or another OpenAI-compatible server.')}
            </p>
            <div class="buttons">
              <Button onClick={() => post({ type: 'connect' })}>
                {server ? 'Change…' : 'Connect a server…'}
              </Button>
              {server && <Button onClick={() => post({ type: 'disconnect' })}>Disconnect</Button>}
            </div>
          </>
        )}
      </Section>
    </>
  );
}

interface BrowseProps extends TabProps {
  search: Search | null;
  find: (query: string, order: SearchOrder) => void;
}

/** A search goes to the hub, so only Enter starts one. */
export function Browse({ library, jobs, search, find }: BrowseProps) {
  const [typed, setTyped] = useState(search?.query ?? '');
  const order = search?.order ?? 'popular';
  const write = (text: string) => {
    setTyped(text);
    if (!text) find('', order);
  };
  if (library.missing.models) {
    return <Missing plugin={library.missing.models} feature="Downloading models" />;
  }
  return (
    <>
      <div class="field one-line" role="search">
        <input
          aria-label="Search Hugging Face"
          placeholder="Search Hugging Face"
          value={typed}
          onInput={({ currentTarget }) => write(currentTarget.value)}
          onKeyDown={(event) => event.key === 'Enter' && !isComposing(event) && find(typed, order)}
        />
        {typed && <IconButton icon="close" label="Clear" onClick={() => write('')} />}
        <IconButton icon="search" label="Search" onClick={() => find(typed, order)} />
      </div>
      <Fold class="advice" summary="Which version should I pick?">
        Q4_K_M suits most machines: it takes about a third of the full model's memory, and loses
        little. Q5 is slightly better and larger. Q8 is close to the original, at nearly twice the
        size of Q4. A larger model at Q4 usually beats a smaller one at Q8.
      </Fold>
      {search ? (
        <Results {...{ library, jobs, search, find }} />
      ) : (
        <ByRole models={library.catalog} jobs={jobs} owned={library.installed} />
      )}
    </>
  );
}

function Results({ library, search, jobs, find }: BrowseProps & { search: Search }) {
  const { query, order, found } = search;
  const marked = (hit: ModelCard) => ({ ...hit, installed: library.fetched.includes(hit.name) });
  return (
    <>
      <label class="order caption">
        Sort by
        <select
          value={order}
          onInput={({ currentTarget }) => find(query, currentTarget.value as SearchOrder)}
        >
          {Object.entries(ORDERS).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
      </label>
      {!found ? (
        <p class="starting" role="status">
          <Icon name="loading" /> Searching…
        </p>
      ) : found.error ? (
        <Alert tone="error" text={found.error} />
      ) : found.models.length ? (
        <Cards title="Results" models={found.models.map(marked)} jobs={jobs} />
      ) : (
        <p class="empty" role="status">
          No GGUF model matches.
        </p>
      )}
    </>
  );
}

export function Embeddings({ library, jobs }: TabProps) {
  if (library.missing.embeddings) {
    return <Missing plugin={library.missing.embeddings} feature="Codebase search" />;
  }
  return (
    <>
      <p class="caption">
        This model finds the code that goes with a question. Changing it rebuilds the index.
      </p>
      <Cards title="Embedding models" models={library.embeddings} jobs={jobs} isWanted />
    </>
  );
}

interface CardsProps {
  models: ModelCard[];
  jobs: Job[];
  isOwned?: boolean;
  isWanted?: boolean;
}

function ByRole({ models, owned, ...rest }: CardsProps & { owned: ModelCard[] }) {
  return (
    <>
      {SECTIONS.map(([role, title]) => (
        <Cards
          title={title}
          models={models.filter((model) => model.role === role)}
          isWanted={!owned.some(({ active }) => active.includes(role))}
          {...rest}
        />
      ))}
    </>
  );
}

function Cards({ title, models, jobs, ...rest }: CardsProps & { title: string }) {
  if (!models.length) return null;
  return (
    <Section title={title}>
      <ul>
        {models.map((model) => {
          const job = jobs.find(({ name }) => name === model.name);
          return <Card key={model.name} {...{ model, job }} {...rest} />;
        })}
      </ul>
    </Section>
  );
}

function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      {children}
    </section>
  );
}

function Missing({ plugin, feature }: { plugin: string; feature: string }) {
  return (
    <>
      <p>
        {feature} needs the plugin <code>{plugin}</code>.
      </p>
      <div class="buttons">
        <Button class="primary" onClick={() => post({ type: 'installPlugin', plugin })}>
          Install {plugin}
        </Button>
      </div>
    </>
  );
}

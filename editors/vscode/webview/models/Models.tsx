import { useEffect, useState } from 'preact/hooks';
import type { Health, Job, Library, ModelsTab, SearchOrder, ToModels } from '../../src/messages';
import { Alert } from '../common/controls';
import { HealthScreen } from '../common/HealthScreen';
import { post, save, saved, useMessages } from '../common/host';
import { Running } from './Card';
import { Browse, Embeddings, Installed, isAdvised, type Search } from './tabs';

const TITLES: Record<ModelsTab, string> = {
  models: 'Models',
  browse: 'Browse',
  embeddings: 'Embeddings',
};
const TABS = Object.keys(TITLES) as ModelsTab[];

export function Models() {
  const [tab, setTab] = useState(saved<{ tab: ModelsTab }>().tab ?? 'models');
  const [health, setHealth] = useState<Health>({ kind: 'starting' });
  const [library, setLibrary] = useState<Library>();
  const [jobs, setJobs] = useState<Job[]>([]);
  const [search, setSearch] = useState<Search | null>(null);
  const [error, setError] = useState('');

  useEffect(() => save({ tab }), [tab]);
  useMessages<ToModels>((message) => {
    if (message.type === 'health') setHealth(message.health);
    else if (message.type === 'library') setLibrary(message.library);
    else if (message.type === 'jobs') setJobs(message.jobs);
    else if (message.type === 'error') setError(message.text);
    else if (message.type === 'showTab') setTab(message.tab);
    else setSearch((old) => (old?.query === message.query ? { ...old, found: message } : old));
  });

  function find(typed: string, order: SearchOrder): void {
    const query = typed.trim();
    setSearch(query ? { query, order, found: null } : null);
    if (query) post({ type: 'search', query, order });
  }

  function onKeyDown({ key }: KeyboardEvent): void {
    const step = key === 'ArrowRight' ? 1 : key === 'ArrowLeft' ? -1 : 0;
    const next = TABS.at((TABS.indexOf(tab) + step) % TABS.length)!;
    setTab(next);
    document.getElementById(next)?.focus();
  }

  const alert = error && <Alert tone="error" text={error} close={() => setError('')} />;
  if (health.kind !== 'ready' || !library) {
    return (
      <main class="page">
        {(health.kind !== 'broken' && alert) || <HealthScreen health={health} />}
      </main>
    );
  }
  const shown = {
    models: library.installed.length ? library.installed : library.catalog.filter(isAdvised),
    browse: search ? (search.found?.models ?? []) : library.catalog,
    embeddings: library.embeddings,
  }[tab];
  // A download stays in view from every tab.
  const elsewhere = jobs.filter((job) => !shown.some(({ name }) => name === job.name));
  return (
    <main class="models">
      <div role="tablist" aria-label="Models" onKeyDown={onKeyDown}>
        {TABS.map((name) => (
          <button
            type="button"
            id={name}
            role="tab"
            aria-selected={name === tab}
            tabIndex={name === tab ? 0 : -1}
            onClick={() => setTab(name)}
          >
            {TITLES[name]}
          </button>
        ))}
      </div>
      <div class="notices">
        {alert}
        {elsewhere.map((job) => (
          <Running key={job.name} job={job} />
        ))}
      </div>
      <div class="page" key={tab} role="tabpanel" aria-labelledby={tab}>
        {tab === 'models' && <Installed {...{ library, jobs }} browse={() => setTab('browse')} />}
        {tab === 'browse' && <Browse {...{ library, jobs, search, find }} />}
        {tab === 'embeddings' && <Embeddings {...{ library, jobs }} />}
      </div>
    </main>
  );
}

// The rows of `models list`, `browse`, `search` and `embeddings list`, as one kind of card.

import type { ModelCard, Role } from './messages';

export type Row = Partial<Omit<ModelCard, 'role' | 'active' | 'fits'>> & {
  name: string;
  role?: string;
  active?: string[] | boolean;
  fits?: boolean | null;
};

export function cardOf(row: Row, given: Partial<ModelCard> = {}): ModelCard {
  const role = given.role ?? ((row.role ?? 'chat').toLowerCase() as Role);
  const roles = Array.isArray(row.active) ? row.active : row.active ? [role] : [];
  return {
    name: row.name,
    about: row.about || null,
    role,
    active: roles.map((name) => name.toLowerCase() as Role),
    installed: row.installed ?? false,
    source: row.source ?? null,
    size: row.size || null,
    download: row.download === row.size ? null : row.download || null,
    parameters: row.parameters ?? null,
    context: row.context ?? null,
    date: row.date ?? null,
    licence: row.licence ?? null,
    commercial: row.commercial ?? true,
    recommended: row.recommended ?? false,
    light: row.light ?? false,
    fits: row.fits ?? true,
    gated: row.gated ?? false,
    downloads: row.downloads ?? null,
    ...given,
  };
}

/** A catalog's card, with the roles that its installed copy has. */
export function withRoles(card: ModelCard, installed: ModelCard[]): ModelCard {
  return { ...card, active: installed.find(({ name }) => name === card.name)?.active ?? [] };
}

export function amount(bytes: number): string {
  return bytes >= 1e9 ? `${(bytes / 1e9).toFixed(1)} GB` : `${Math.round(bytes / 1e6)} MB`;
}

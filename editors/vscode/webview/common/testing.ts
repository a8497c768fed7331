// A page for unit tests, with a stand-in for the extension. Import it before any component.

import { Window } from 'happy-dom';
import { type ComponentChild, options, render } from 'preact';
import { act } from 'preact/test-utils';

const window = new Window();

/** What the page has sent to the extension since `show`. */
export const posted: { type: string; [name: string]: unknown }[] = [];

Object.assign(globalThis, {
  window,
  document: window.document,
  ResizeObserver: window.ResizeObserver,
  requestAnimationFrame: (draw: () => void) => setImmediate(draw),
  cancelAnimationFrame: clearImmediate,
  acquireVsCodeApi: () => ({
    postMessage: (message: (typeof posted)[number]) => posted.push(message),
    getState: () => undefined,
    setState: () => undefined,
  }),
});
options.debounceRendering = (draw) => draw();

const root = document.body.appendChild(document.createElement('div'));

export function show(page: ComponentChild): HTMLElement {
  render(null, root);
  posted.length = 0;
  void act(() => render(page, root));
  return root;
}

export function receive(...messages: object[]): void {
  for (const data of messages) {
    void act(() => void window.dispatchEvent(new window.MessageEvent('message', { data })));
  }
}

/** The control with that label or text. */
export function control(name: string): HTMLElement {
  const all = [...root.querySelectorAll<HTMLElement>('button, a, input, textarea, [role=option]')];
  const found = all.findLast((element) => nameOf(element) === name);
  if (!found) throw new Error(`No "${name}" among: ${all.map(nameOf).join(', ')}`);
  return found;
}

export function nameOf(element: Element): string {
  return (element.getAttribute('aria-label') ?? element.textContent).trim();
}

export function click(name: string): void {
  void act(() => control(name).click());
}

export function type(name: string, text: string): void {
  const input = control(name) as HTMLTextAreaElement;
  input.value = text;
  input.setSelectionRange(text.length, text.length);
  fire(input, new window.Event('input', { bubbles: true }));
}

export function press(
  name: string,
  key: string,
  more: { ctrlKey?: true; isComposing?: true } = {},
) {
  const given = { key, bubbles: true, cancelable: true, ...more };
  fire(control(name), new window.KeyboardEvent('keydown', given));
}

/** Whole numbers below a bound, the same in every run. */
export function seeded(seed: number): (bound: number) => number {
  return (bound) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * bound);
  };
}

function fire(element: HTMLElement, event: object): void {
  void act(() => void element.dispatchEvent(event as Event));
}

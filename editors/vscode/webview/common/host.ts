// A webview's only way out: messages to the extension, and state that outlives a reload.

import { useLayoutEffect } from 'preact/hooks';
import type { FromChat, FromModels, Message } from '../../src/messages';

declare function acquireVsCodeApi(): {
  postMessage(message: unknown): void;
  getState(): unknown;
  setState(state: unknown): void;
};

const api = acquireVsCodeApi();

export function post(message: Message<FromChat> | Message<FromModels>): void {
  api.postMessage(message);
}

export function saved<Saved>(): Partial<Saved> {
  return api.getState() ?? {};
}

export function save(state: object): void {
  api.setState(state);
}

/** `ready` makes the extension send everything that the page shows. */
export function useMessages<Table>(receive: (message: Message<Table>) => void): void {
  useLayoutEffect(() => {
    const listener = ({ data }: MessageEvent<Message<Table>>) => receive(data);
    window.addEventListener('message', listener);
    post({ type: 'ready' });
    return () => window.removeEventListener('message', listener);
  }, []);
}

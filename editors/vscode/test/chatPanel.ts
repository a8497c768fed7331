import assert from 'node:assert/strict';
import type { Frame } from 'playwright-core';
import { until, type Workbench } from './workbench';

/** The chat panel, as a user works it. */
export class Panel {
  private constructor(readonly frame: Frame) {}

  static async open(bench: Workbench): Promise<Panel> {
    await bench.execute('onyxcode.openChat');
    return Panel.focused(bench);
  }

  /** Once its input has the keyboard for good. */
  static async focused(bench: Workbench): Promise<Panel> {
    const panel = new Panel(await bench.webview('chat'));
    await panel.frame.getByRole('button', { name: /^Model: / }).waitFor();
    await bench.focusHasSettled();
    await panel.frame.waitForFunction('document.hasFocus()');
    return panel;
  }

  get input() {
    return this.frame.getByRole('textbox', { name: 'Message', exact: true });
  }

  /** The last one of that name. */
  button(name: string | RegExp) {
    return this.frame.getByRole('button', { name, exact: true }).last();
  }

  async send(text: string): Promise<void> {
    await this.input.fill(text);
    await this.input.press('Enter');
  }

  /** Waits until Onyx is at rest, with just these questions in the transcript. */
  async holds(...questions: string[]): Promise<void> {
    const shown = this.frame.locator('.chat:not(.busy):not(:has(.outgoing)) .question');
    await until(async () => assert.deepEqual(await shown.allTextContents(), questions));
  }
}

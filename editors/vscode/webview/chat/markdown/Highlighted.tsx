import dockerfile from 'highlight.js/lib/languages/dockerfile';
import powershell from 'highlight.js/lib/languages/powershell';
import { common, createLowlight } from 'lowlight';
import type { ComponentChildren } from 'preact';
import { memo } from 'preact/compat';
import { printable } from '../../common/format';

const LONGEST_HIGHLIGHTED = 40_000;
const lowlight = createLowlight({ ...common, dockerfile, powershell });
lowlight.registerAlias({ xml: ['vue', 'svelte'] });

type Node = ReturnType<typeof lowlight.highlight>['children'][number];

export const Highlighted = memo(({ code, language }: { code: string; language: string }) => {
  const text = printable(code);
  if (text.length > LONGEST_HIGHLIGHTED || !lowlight.registered(language)) return <>{text}</>;
  return <>{lowlight.highlight(language, text).children.map(drawn)}</>;
});

function drawn(node: Node): ComponentChildren {
  if (node.type !== 'element') return node.type === 'text' && node.value;
  const classes = node.properties.className as string[];
  return <span class={classes.join(' ')}>{node.children.map(drawn)}</span>;
}

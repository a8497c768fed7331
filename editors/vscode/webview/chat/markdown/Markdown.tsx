// Draws Markdown's tokens as elements. No text becomes markup, and nothing is loaded.

import type { MarkedToken, Token, Tokens } from 'marked';
import { type ComponentChildren, h } from 'preact';
import { memo } from 'preact/compat';
import { Icon, Link } from '../../common/controls';
import { printable } from '../../common/format';
import { post } from '../../common/host';
import { CodeBlock } from './CodeBlock';
import { blocks, decoded, fileIn, spans, type Target, targetOf, withTabs } from './parse';

const DEEPEST = 12;

export function Markdown({ text, isGrowing = false }: { text: string; isGrowing?: boolean }) {
  return <div class="markdown">{drawnBlocks(blocks(text), isGrowing, 0)}</div>;
}

function drawnBlocks(tokens: Token[], isGrowing: boolean, depth: number) {
  return (tokens as MarkedToken[]).map((token, index) => (
    <Block token={token} isGrowing={isGrowing && index === tokens.length - 1} depth={depth} />
  ));
}

interface BlockProps {
  token: MarkedToken;
  isGrowing: boolean;
  depth: number;
}

const Block = memo(
  ({ token, isGrowing, depth }: BlockProps) => {
    if (depth > DEEPEST) return <p>{printable(withTabs(token.raw))}</p>;
    switch (token.type) {
      case 'space':
        return null;
      case 'hr':
        return <hr />;
      case 'heading':
        return h(`h${Math.min(token.depth + 2, 6)}`, null, <Spans text={token.text} />);
      case 'paragraph':
      case 'text':
        return h(token.type === 'text' ? 'span' : 'p', null, <Spans text={token.text} />);
      case 'code':
        return <CodeBlock code={withTabs(token.text)} info={token.lang ?? ''} {...{ isGrowing }} />;
      case 'blockquote':
        return <blockquote>{drawnBlocks(token.tokens, isGrowing, depth + 1)}</blockquote>;
      case 'list':
        return <List list={token} isGrowing={isGrowing} depth={depth} />;
      case 'table':
        return <Table table={token} />;
      default:
        return <p class="as-is">{printable(withTabs(token.raw))}</p>;
    }
  },
  (old, next) =>
    old.token.type === next.token.type &&
    old.token.raw === next.token.raw &&
    old.isGrowing === next.isGrowing,
) as (props: BlockProps) => ComponentChildren;

function List({ list, isGrowing, depth }: Omit<BlockProps, 'token'> & { list: Tokens.List }) {
  const items = list.items.map((item, index) => (
    <li class={item.task ? 'task' : undefined}>
      {item.task && (
        <Icon
          name={item.checked ? 'pass' : 'circle-large'}
          label={item.checked ? 'Done' : 'To do'}
        />
      )}
      {drawnBlocks(
        item.tokens.filter(({ type }) => type !== 'checkbox'),
        isGrowing && index === list.items.length - 1,
        depth + 1,
      )}
    </li>
  ));
  return list.ordered ? <ol start={Number(list.start)}>{items}</ol> : <ul>{items}</ul>;
}

function Table({ table }: { table: Tokens.Table }) {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>
      {cells.map(({ header, align, text }) =>
        h(header ? 'th' : 'td', { class: align ?? undefined }, <Spans text={text} />),
      )}
    </tr>
  );
  return (
    <div class="table">
      <table>
        <thead>{row(table.header)}</thead>
        <tbody>{table.rows.map(row)}</tbody>
      </table>
    </div>
  );
}

const Spans = memo(({ text }: { text: string }) => <>{drawnSpans(spans(text), 0, false)}</>);

function drawnSpans(tokens: Token[], depth: number, isInLink: boolean): ComponentChildren {
  return (tokens as MarkedToken[]).map((token) => {
    if (depth > DEEPEST) return printable(token.raw);
    switch (token.type) {
      case 'text':
        return printable(decoded(token.text));
      case 'escape':
        return printable(token.text);
      case 'br':
        return <br />;
      case 'html':
        return /^<br ?\/?>$/i.test(token.raw) ? <br /> : printable(token.raw);
      case 'strong':
      case 'em':
      case 'del':
        return h(token.type, null, drawnSpans(token.tokens, depth + 1, isInLink));
      case 'codespan':
        return linked(isInLink ? null : fileIn(token.text), <code>{printable(token.text)}</code>);
      case 'link':
        return linked(targetOf(token.href), drawnSpans(token.tokens, depth + 1, true));
      case 'image':
        return linked(
          isInLink ? null : targetOf(token.href),
          <>
            <Icon name="file-media" label="An image, not loaded" /> {printable(token.text)}
          </>,
        );
      default:
        return printable(token.raw);
    }
  });
}

function linked(target: Target | null, children: ComponentChildren) {
  if (!target) return children;
  const [title, message] =
    'url' in target
      ? ([target.url, { type: 'openLink', ...target }] as const)
      : ([target.path, { type: 'openFile', ...target }] as const);
  return (
    <Link title={title} open={() => post(message)}>
      {children}
    </Link>
  );
}

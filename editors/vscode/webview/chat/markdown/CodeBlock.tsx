import { useEffect, useState } from 'preact/hooks';
import { Button, IconButton } from '../../common/controls';
import { printable } from '../../common/format';
import { post } from '../../common/host';
import { Diff } from './Diff';
import { Highlighted } from './Highlighted';
import { labelOf } from './parse';

const MILLISECONDS_CONFIRMED = 1500;
/** A block that still grows is highlighted in pieces, so that each token costs only the last. */
const PIECE = /(?:[^\n]*\n){1,30}|[^\n]+/g;

export function CodeBlock(props: { code: string; info: string; isGrowing: boolean }) {
  const { code, info, isGrowing } = props;
  const { language, path } = labelOf(info);
  const pieces = isGrowing ? (code.match(PIECE) ?? []) : [code];
  return (
    <div class="code-block" role="group" aria-label={printable(`Code ${path || language}`)}>
      <div class="code-head">
        <span class="grow clip" title={printable(path)}>
          {printable(path || language)}
        </span>
        <CopyButton label="Copy" text={code} />
        <IconButton
          icon="insert"
          label="Insert"
          title="Insert at the cursor"
          disabled={isGrowing}
          onClick={() => post({ type: 'insert', text: code })}
        />
        <Button
          class="quiet"
          title="Propose this as a change, for you to review"
          disabled={isGrowing}
          onClick={() => post({ type: 'apply', code, info })}
        >
          Apply
        </Button>
      </div>
      {language === 'diff' ? (
        <Diff text={code} />
      ) : (
        <pre>
          {pieces.map((piece) => (
            <Highlighted code={piece} language={language} />
          ))}
        </pre>
      )}
    </div>
  );
}

export function CopyButton({ label, text }: { label: string; text: string }) {
  const [isCopied, setCopied] = useState(false);
  useEffect(() => {
    if (!isCopied) return;
    const timer = setTimeout(() => setCopied(false), MILLISECONDS_CONFIRMED);
    return () => clearTimeout(timer);
  }, [isCopied]);
  const copy = () => {
    post({ type: 'copy', text });
    setCopied(true);
  };
  return <IconButton icon={isCopied ? 'check' : 'copy'} label={label} onClick={copy} />;
}

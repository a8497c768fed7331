// The scrolling list of turns. It follows a reply, until the user scrolls away.

import type { ComponentChildren } from 'preact';
import { memo } from 'preact/compat';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Button, IconButton } from '../common/controls';
import type { Entry } from './entries';
import type { Offer } from './rows';
import { Turn, type TurnActions } from './Turn';

/** A long chat opens with its last turns, and draws more as the user scrolls up. */
const TURNS_IN_A_PAGE = 20;
const PIXELS_FROM_AN_END = 24;

interface TurnsProps {
  entries: Entry[];
  actions: TurnActions;
  offer: Offer | undefined;
}

interface TranscriptProps extends TurnsProps {
  /** When this changes, the view returns to the end. */
  sends: number;
  /** What stands under the last turn. */
  children: ComponentChildren;
}

export function Transcript({ entries, actions, offer, sends, children }: TranscriptProps) {
  const lastPage = Math.max(entries.length - TURNS_IN_A_PAGE, 0);
  const [earliest, setEarliest] = useState(lastPage);
  const first = Math.min(earliest, lastPage);
  const [isAway, setAway] = useState(false);
  const box = useRef<HTMLDivElement>(null);
  const view = useRef({ follows: true, top: 0, fromEnd: 0 }).current;

  const follow = (follows: boolean) => {
    view.follows = follows;
    setAway(!follows);
  };
  const toEnd = () => {
    follow(true);
    view.top = box.current!.scrollTop = box.current!.scrollHeight - box.current!.clientHeight;
  };
  const isAtEnd = () => {
    const { scrollHeight, scrollTop, clientHeight } = box.current!;
    return scrollHeight - scrollTop - clientHeight < PIXELS_FROM_AN_END;
  };
  const showEarlier = () => {
    view.fromEnd = box.current!.scrollHeight - box.current!.scrollTop;
    setEarliest(Math.max(first - TURNS_IN_A_PAGE, 0));
  };
  const onScroll = () => {
    const { scrollTop, clientHeight } = box.current!;
    const isUp = scrollTop < view.top;
    if (isAtEnd()) follow(true);
    else if (isUp) follow(false);
    view.top = scrollTop;
    if (first && isUp && scrollTop < clientHeight) showEarlier();
  };
  // What the user unfolds stays where it is.
  const onClick = ({ target }: MouseEvent) => {
    if (!(target as Element).closest('.summary')) return;
    view.follows = false;
    requestAnimationFrame(() => box.current && follow(isAtEnd()));
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => view.follows && toEnd());
    for (const element of [box.current!, box.current!.firstElementChild!])
      observer.observe(element);
    return () => observer.disconnect();
  }, []);
  useLayoutEffect(toEnd, [sends]);
  useLayoutEffect(() => {
    if (view.fromEnd) view.top = box.current!.scrollTop = box.current!.scrollHeight - view.fromEnd;
    view.fromEnd = 0;
  }, [earliest]);

  return (
    <div class="transcript">
      <div
        class="scroller"
        ref={box}
        role="region"
        aria-label="Conversation"
        tabIndex={0}
        onScroll={onScroll}
        onClickCapture={onClick}
      >
        <div class="turns">
          {first > 0 && (
            <Button class="quiet earlier" onClick={showEarlier}>
              Show earlier turns
            </Button>
          )}
          <Turns {...{ entries, first, actions, offer }} />
          {children}
        </div>
      </div>
      {isAway && (
        <IconButton icon="arrow-down" class="to-end" label="Go to the end" onClick={toEnd} />
      )}
    </div>
  );
}

const Turns = memo(({ entries, first, actions, offer }: TurnsProps & { first: number }) => {
  const last = entries.findLastIndex(({ kind }) => kind === 'saved' || kind === 'running');
  return (
    <>
      {entries.slice(first).map((entry, offset) => {
        const index = first + offset;
        const own = index === entries.length - 1 ? offer : undefined;
        return (
          <Turn key={index} {...{ entry, index, actions }} offer={own} isLast={index === last} />
        );
      })}
    </>
  );
});

import { useLayoutEffect, useRef } from 'preact/hooks';
import { Icon } from '../common/controls';
import { printable } from '../common/format';

export interface Option {
  icon?: string;
  label: string;
  detail: string;
}

interface MenuProps {
  /** Its options have the ids `id-0` and so on, for `aria-activedescendant`. */
  id: string;
  label: string;
  options: Option[];
  active: number;
  choose: (index: number) => void;
}

/** A list above the input. The keyboard stays with the control that opened it. */
export function Menu({ id, label, options, active, choose }: MenuProps) {
  const list = useRef<HTMLUListElement>(null);
  useLayoutEffect(() => {
    list.current?.children[active]?.scrollIntoView({ block: 'nearest' });
  }, [active]);
  return (
    <ul
      class={`menu ${id}`}
      id={id}
      ref={list}
      role="listbox"
      aria-label={label}
      tabIndex={-1}
      onMouseDown={(event) => event.preventDefault()}
    >
      {options.map(({ icon, label, detail }, index) => (
        <li
          id={`${id}-${index}`}
          role="option"
          aria-selected={index === active}
          title={printable(`${label}\n${detail}`.trim())}
          onClick={() => choose(index)}
        >
          {icon && <Icon name={icon} />}
          <span class="name clip">{printable(label)}</span>{' '}
          <span class="detail clip">{printable(detail)}</span>
        </li>
      ))}
    </ul>
  );
}

/** Where an arrow key takes the selection, or null for any other key. */
export function moved(active: number, count: number, { key }: KeyboardEvent): number | null {
  const step = key === 'ArrowDown' ? 1 : key === 'ArrowUp' ? -1 : 0;
  return step ? (Math.max(active + step, -1) + count) % count : null;
}

import type { Health } from '../../src/messages';
import { Button, Icon, Sentence } from './controls';
import { post } from './host';

/** What stands in for a view while Onyx starts, or is missing, too old or has crashed. */
export function HealthScreen({ health }: { health: Health }) {
  if (health.kind !== 'broken') {
    return (
      <p class="starting" role="status">
        <Icon name="loading" /> Starting Onyx…
      </p>
    );
  }
  return (
    <section class="health" role="alert">
      <h2>
        <Icon name="error" /> {health.title}
      </h2>
      <p>
        <Sentence text={health.detail} />
      </p>
      <div class="buttons">
        {health.fixes.map((fix, index) => (
          <Button class={index ? '' : 'primary'} onClick={() => post({ type: 'fix', fix })}>
            {fix}
          </Button>
        ))}
      </div>
    </section>
  );
}

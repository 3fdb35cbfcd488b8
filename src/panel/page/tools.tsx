import { useSignal } from '@preact/signals';
import type { VNode } from 'preact';
import type { Layout } from '../messages.ts';
import { usePage } from './context.ts';
import { Timeline } from './timeline.tsx';
import { Wire } from './wire.tsx';

const TABS = ['timeline', 'wire', 'inject'] as const;

/** Sends a Command or an Instruction as a platform would. The result shows in the conversation. */
function Inject({ commands }: Pick<Layout, 'commands'>): VNode {
  const { store, connection, t } = usePage();
  const submit = (event: Event): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget as HTMLFormElement);
    const name = form.get('name');
    try {
      const json = JSON.parse(String(form.get('json')).trim() || '{}');
      connection.send(
        name === null
          ? { type: 'instruction', data: json }
          : { type: 'command', command: { name: String(name), params: json } },
      );
    } catch (error) {
      store.problem.value = String(error);
    }
  };
  return (
    <div class="inject">
      <form onSubmit={submit} aria-label={t.command}>
        <b>{t.command}</b>
        <input
          type="text"
          name="name"
          list="commands"
          aria-label={t.name}
          placeholder={t.name}
          defaultValue={commands[0]}
          required
        />
        <input type="text" name="json" aria-label={t.params} placeholder={t.params} defaultValue='{"value": "on"}' />
        <button type="submit">{t.send}</button>
      </form>
      <form onSubmit={submit} aria-label={t.instruction}>
        <b>{t.instruction}</b>
        <input type="text" name="json" aria-label={t.data} placeholder={t.data} required />
        <button type="submit">{t.send}</button>
      </form>
      <datalist id="commands">
        {commands.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}

export function Tools({ layout }: { layout: Layout }): VNode {
  const { connection, t } = usePage();
  const chosen = useSignal<(typeof TABS)[number]>('timeline');
  const save = async (): Promise<void> => {
    const scenario = await connection.fetch('scenario');
    if (!scenario) return;
    const href = URL.createObjectURL(scenario);
    Object.assign(document.createElement('a'), { href, download: 'scenario.yaml' }).click();
    URL.revokeObjectURL(href);
  };
  return (
    <section class="card tools" aria-label={t[chosen.value]}>
      <nav>
        {TABS.map((tab) => (
          <button
            type="button"
            key={tab}
            class="tab"
            aria-current={tab === chosen.value}
            onClick={() => (chosen.value = tab)}
          >
            {t[tab]}
          </button>
        ))}
        <button type="button" class="save" onClick={save}>
          {t.save}
        </button>
      </nav>
      <div class="tool">
        {chosen.value === 'timeline' && <Timeline />}
        {chosen.value === 'wire' && <Wire />}
        {chosen.value === 'inject' && <Inject commands={layout.commands} />}
      </div>
    </section>
  );
}

import { batch, effect, type Signal, signal } from '@preact/signals';
import type { Layout, Readings, Update, WireRow } from '../messages.ts';
import { Turns, type TurnView } from './turns.ts';

const KEPT_ROWS = 300;

export interface NumberedRow extends WireRow {
  readonly number: number;
}

/** A choice of the user's that outlasts the tab. */
function remembered<T extends string>(key: string, fallback: T): Signal<T> {
  const choice = signal((localStorage.getItem(key) as T | null) ?? fallback);
  effect(() => (choice.value === fallback ? localStorage.removeItem(key) : localStorage.setItem(key, choice.value)));
  return choice;
}

/** All that the page shows. */
export class Store {
  readonly lang = remembered<'en' | 'zh'>('lang', navigator.language.startsWith('zh') ? 'zh' : 'en');
  readonly theme = remembered<'light' | 'dark'>(
    'theme',
    matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light',
  );
  readonly connection = signal<'connecting' | 'open' | 'locked'>('connecting');
  readonly layout = signal<Layout | undefined>(undefined);
  readonly status = signal<Omit<Readings, 'level' | 'values' | 'levels'>>({
    state: 'offline',
    linkUp: false,
    mqttVersion: '',
    cut: false,
    muted: false,
  });
  readonly level = signal(0);
  readonly values = signal<Readings['values']>({});
  readonly levels = signal<Readings['levels']>({});
  readonly turns = signal<readonly TurnView[]>([]);
  readonly wire = signal<readonly NumberedRow[]>([]);
  /** Something that went wrong with the user's last action. */
  readonly problem = signal('');
  #turns = new Turns();
  #rows = 0;

  restart(layout: Layout, snapshot: Update): void {
    this.#turns = new Turns();
    batch(() => {
      this.layout.value = layout;
      this.connection.value = 'open';
      this.values.value = {};
      this.turns.value = [];
      this.wire.value = [];
      this.apply(snapshot);
    });
  }

  apply({ readings: { level, values = {}, levels = {}, ...status }, events, wire }: Update): void {
    for (const event of events) this.#turns.add(event);
    batch(() => {
      if (level !== undefined) this.level.value = level;
      if (Object.keys(status).length > 0) this.status.value = { ...this.status.value, ...status };
      if (Object.keys(values).length > 0) this.values.value = { ...this.values.value, ...values };
      if (Object.keys(levels).length > 0) this.levels.value = { ...this.levels.value, ...levels };
      if (events.length > 0) this.turns.value = this.#turns.all;
      if (wire.length > 0)
        this.wire.value = [...this.wire.value, ...wire.map((row) => ({ ...row, number: ++this.#rows }))].slice(
          -KEPT_ROWS,
        );
    });
  }
}

import { effect } from '@preact/signals';
import { render, type VNode } from 'preact';
import { Board } from './board.tsx';
import { BrowserSound } from './browser-sound.ts';
import { Connection } from './connection.ts';
import { PageContext, usePage } from './context.ts';
import { Conversation } from './conversation.tsx';
import { Header } from './header.tsx';
import { Store } from './store.ts';
import { Tools } from './tools.tsx';

function Lock(): VNode {
  const { connection, t } = usePage();
  const submit = (event: Event): void => {
    event.preventDefault();
    connection.unlock(String(new FormData(event.currentTarget as HTMLFormElement).get('token')));
  };
  return (
    <form class="card lock" onSubmit={submit}>
      <input type="password" name="token" aria-label={t.token} placeholder={t.token} />
      <button type="submit">{t.unlock}</button>
    </form>
  );
}

function Banner(): VNode {
  const { store, sound, t } = usePage();
  const { problem, connection, layout } = store;
  const lost = connection.value === 'connecting' && layout.value && t.reconnecting;
  return (
    <div class="banner" role="alert">
      {lost || problem.value || (sound.blocked.value && t.blocked)}
      {!lost && problem.value !== '' && (
        <button type="button" onClick={() => (problem.value = '')}>
          {t.dismiss}
        </button>
      )}
    </div>
  );
}

function App(): VNode {
  const { store } = usePage();
  const layout = store.layout.value;
  return (
    <>
      <Header />
      <Banner />
      {store.connection.value === 'locked' && <Lock />}
      {layout && (
        <main inert={store.connection.value !== 'open'}>
          <Board layout={layout} />
          <Conversation layout={layout} />
          <Tools layout={layout} />
        </main>
      )}
    </>
  );
}

const store = new Store();
const connection = new Connection(store);
const sound = new BrowserSound(store, connection);

effect(() => {
  document.documentElement.lang = store.lang.value;
  document.documentElement.dataset.theme = store.theme.value;
  document.title = [store.layout.value?.clientId, 'Voxpin'].filter(Boolean).join(' · ');
});
for (const gesture of ['pointerdown', 'keydown', 'drop']) addEventListener(gesture, () => sound.wake());
addEventListener(
  'keydown',
  ({ key, isComposing }) => key === 'Escape' && !isComposing && connection.send({ type: 'interrupt' }),
);
connection.start(sound);
render(
  <PageContext.Provider value={{ store, connection, sound }}>
    <App />
  </PageContext.Provider>,
  document.body,
);

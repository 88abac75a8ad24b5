import type { Source, SourceSession } from '../adapter/adapter.ts';
import type { Remote } from '../plan/plan.ts';
import { required } from '../types/error.ts';
import { compareText } from '../types/value.ts';
import type { SiteDirectory } from './context.ts';

interface Use {
  readonly session: SourceSession;
  /** The fragments that may still send a request. */
  readonly open: Set<number>;
  closing?: Promise<void>;
}

/** The sessions of one statement: one for each source, given back as soon as its last fragment is done. */
export class SourceSessions {
  readonly #byFragment = new Map<number, Use>();

  /**
   * Takes every session before any request is sent, in one order for all statements. Two statements can then never
   * each hold a source that the other waits for.
   */
  async open(
    remotes: readonly Remote[],
    requestsOf: (remote: Remote) => number,
    sites: SiteDirectory,
    signal: AbortSignal,
  ): Promise<void> {
    const users = new Map<Source, Remote[]>();
    for (const remote of remotes.toSorted((a, b) => compareText(a.site.connection, b.site.connection))) {
      const source = await sites.source(remote.site);
      users.set(source, [...(users.get(source) ?? []), remote]);
    }
    for (const [source, served] of users) {
      const session = await source.session(
        served.reduce((sum, remote) => sum + requestsOf(remote), 0),
        signal,
      );
      const use = { session, open: new Set(served.map(({ fragment }) => fragment)) };
      for (const fragment of use.open) this.#byFragment.set(fragment, use);
    }
  }

  of({ fragment }: Remote): SourceSession {
    return required(this.#byFragment.get(fragment)).session;
  }

  done({ fragment }: Remote): void {
    const use = required(this.#byFragment.get(fragment));
    use.open.delete(fragment);
    if (use.open.size === 0) this.#end(use);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#byFragment.values()].map((use) => this.#end(use)));
  }

  #end(use: Use): Promise<void> {
    // The rows are already here or no longer wanted, so a source that fails to say goodbye changes nothing.
    use.closing ??= use.session.close().catch(() => {});
    return use.closing;
  }
}

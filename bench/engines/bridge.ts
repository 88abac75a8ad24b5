import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TextRow } from '../../test/servers/client.ts';
import { Child } from '../child.ts';
import type { Deployment } from '../deployment.ts';
import { installPython } from '../install.ts';
import type { Engine } from './engine.ts';

const SCRIPT = fileURLToPath(new URL('bridge.py', import.meta.url));

async function query(child: Child, sql: string): Promise<TextRow[]> {
  const reply = await child.ask<{ rows: TextRow[] } | { error: string }>(sql);
  if ('error' in reply) throw new Error(reply.error);
  return reply.rows;
}

/** An engine that is embedded in a Python process. `setup` gives the statements that connect it to the tables. */
export function pythonEngine(
  name: 'duckdb' | 'clickhouse',
  packages: readonly string[],
  setup: (deployment: Deployment) => string[],
): Engine {
  return {
    name,
    async start(deployment) {
      const python = await installPython(name, packages);
      const scratch = join(deployment.dataset.folder, name);
      const launch = async (): Promise<Child> => {
        await rm(scratch, { recursive: true, force: true });
        // -I keeps the script's folder and the user's packages off the module path.
        const launched = new Child(python, ['-I', SCRIPT, name, scratch]);
        for (const statement of setup(deployment)) await query(launched, statement);
        return launched;
      };

      let child = await launch();
      return {
        version: `${(await query(child, 'SELECT version()'))[0]?.[0]}`.replace(/^v/, ''),
        async run(sql, signal) {
          // Ending the process is the one way of cancelling that works while an engine waits for a source.
          const { stop } = child;
          signal.addEventListener('abort', stop);
          try {
            return { rows: await query(child, sql) };
          } finally {
            signal.removeEventListener('abort', stop);
            if (signal.aborted || !child.isAlive) child = await stop().then(launch);
          }
        },
        close: () => child.stop(),
      };
    },
  };
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { openDataset } from './dataset.ts';
import { type Deployment, deploy, withServers } from './deployment.ts';
import { farview, setupScript } from './engines/farview.ts';
import { postgresql } from './engines/postgresql.ts';
import { type CheckedQuery, checkedQuery } from './oracle.ts';
import { runQueries } from './queries.ts';
import { runTransfer } from './transfer.ts';
import { workloads } from './workload.ts';

const USAGE = `npm run bench -- [queries | transfer | load] [options]

  queries    time the workload's queries and check every answer (the default)
  transfer   scan speed, time to the first row, start-up time and streaming memory
  load       only generate and load the data, and compute the answers

  --workload tpch
  --scale 1               the scale factor
  --placements standard   any of standard, apart, split, unindexed
  --engines farview       any of farview, postgresql
  --queries 3,5           by default all
  --runs 2                timed runs after the warm-up; 0 times the first run
  --timeout 120           seconds for one run of a query
  --set pushdown=off      a Farview setting; may be repeated
  --keep                  then print a set-up script for Farview, and keep the servers up until interrupted

Data, server folders and answers are kept in $FARVIEW_CACHE: by default ~/.cache/farview, or /var/cache/farview for root.`;

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    workload: { type: 'string', default: 'tpch' },
    scale: { type: 'string', default: '1' },
    placements: { type: 'string' },
    engines: { type: 'string', default: 'farview' },
    queries: { type: 'string' },
    runs: { type: 'string', default: '2' },
    timeout: { type: 'string', default: '120' },
    set: { type: 'string', multiple: true, default: [] },
    keep: { type: 'boolean', default: false },
    help: { type: 'boolean', default: false },
  },
});

function refuse(message: string): never {
  console.error(`${message}\n\n${USAGE}`);
  process.exit(2);
}

function choose<T extends { readonly name: string }>(name: string, choices: readonly T[]): T {
  const names = choices.map((choice) => choice.name).join(', ');
  return choices.find((choice) => choice.name === name) ?? refuse(`"${name}" is not one of: ${names}`);
}

function number(name: 'scale' | 'runs' | 'timeout'): number {
  return /^\d+(\.\d+)?$/.test(options[name]) ? Number(options[name]) : refuse(`--${name} takes a number`);
}

async function keepServers(deployments: readonly Deployment[]): Promise<void> {
  for (const deployment of deployments) {
    const file = join(deployment.dataset.folder, `${deployment.placement.name}.sql`);
    await writeFile(file, setupScript(deployment), { mode: 0o600 });
    console.log(`\n-- ${file}\n${setupScript(deployment)}`);
  }
  console.error(`The servers stay up until process ${process.pid} is interrupted.`);
  await new Promise(() => {});
}

if (options.help) {
  console.log(USAGE);
  process.exit();
}
// Exiting, unlike dying of the signal, stops the servers.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));

const command = choose(positionals[0] ?? 'queries', [{ name: 'queries' }, { name: 'transfer' }, { name: 'load' }]).name;
const workload = choose(options.workload, workloads);
const placements =
  options.placements?.split(',').map((name) => choose(name, workload.placements)) ?? workload.placements.slice(0, 1);
const engines = options.engines.split(',').map((name) => choose(name, [farview(options.set), postgresql]));
const runOptions = { runs: number('runs'), timeoutSeconds: number('timeout') };
const dataset = await openDataset(workload, number('scale'));

await withServers(dataset, async (servers) => {
  const deployments: Deployment[] = [];
  for (const placement of placements) deployments.push(await deploy(dataset, servers, placement));

  const numbers = command === 'transfer' ? [] : (options.queries?.split(',') ?? Object.keys(dataset.queries));
  const queries: CheckedQuery[] = [];
  for (const each of numbers) queries.push(await checkedQuery(dataset, servers, each));

  for (const deployment of deployments) {
    if (command === 'queries' && !(await runQueries(deployment, engines, queries, runOptions))) process.exitCode = 1;
    if (command === 'transfer') await runTransfer(deployment);
  }
  if (options.keep) await keepServers(deployments);
});

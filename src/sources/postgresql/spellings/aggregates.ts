import type { AggregateSql, Spelled } from '../../../sqlgen/dialect.ts';
import { bare } from '../../../sqlgen/spelling.ts';
import { sortable } from '../collation.ts';
import type { Server } from '../server.ts';
import { type AggregateSpellings, sameNameAggregates, since } from './builders.ts';

/** The server sorts more types than it has `min` and `max` for. */
const extreme =
  (server: Server, name: 'min' | 'max') =>
  ({ args, type, invoke }: AggregateSql): Spelled => {
    const [arg] = sortable(server, args) ?? [];
    if (!arg || type.kind === 'json' || type.kind === 'jsonb') return undefined;
    if (type.kind === 'bool') return invoke(name === 'min' ? 'bool_and' : 'bool_or');
    if (type.kind === 'uuid') return `CAST(${invoke(name, [`CAST(${bare(arg)} AS text) COLLATE "C"`])} AS uuid)`;
    if (type.kind === 'bytea') return `decode(${invoke(name, [`encode(${bare(arg)}, 'hex') COLLATE "C"`])}, 'hex')`;
    return { text: invoke(name, [bare(arg)]), collation: arg.collation };
  };

function arrayAggregate({ args: [arg], invoke }: AggregateSql): Spelled {
  if (arg?.type.kind === 'array') return undefined;
  return arg?.type.kind === 'text' ? `CAST(${invoke('array_agg')} AS text[])` : invoke('array_agg');
}

/** Before version 14, the value and its default must have one type exactly, and varchar is not text. */
const neighbour =
  (server: Server, name: 'lag' | 'lead') =>
  ({ args, type, invoke }: AggregateSql): Spelled =>
    server.version < 140000 && args.length === 3 && type.kind === 'text' ? undefined : invoke(name);

export const coreAggregates = (server: Server): AggregateSpellings => ({
  ...sameNameAggregates('count', 'sum', 'bool_and', 'bool_or', 'grouping'),
  ...sameNameAggregates('row_number', 'rank', 'dense_rank', 'percent_rank', 'cume_dist', 'ntile'),
  ...sameNameAggregates('first_value', 'last_value', 'nth_value'),
  lag: neighbour(server, 'lag'),
  lead: neighbour(server, 'lead'),
  min: extreme(server, 'min'),
  max: extreme(server, 'max'),
  array_agg: arrayAggregate,
  any_value: extreme(server, 'min'),
  ...since(server, 16, sameNameAggregates('any_value')),
});

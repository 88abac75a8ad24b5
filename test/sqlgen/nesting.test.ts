// Where the generator must start a SELECT around another, and where it need not, in PostgreSQL's dialect.
import { normalize } from '../../src/optimize/optimize.ts';
import { soleSite } from '../../src/optimize/planning.ts';
import { required } from '../../src/types/error.ts';
import { bindOver } from '../bind/catalog.ts';
import { testCases } from '../bind/data-file.ts';
import { planningWith, SHOP } from '../optimize/shop.ts';

testCases(new URL('nesting.txt', import.meta.url), ({ sql }) => {
  const planning = planningWith([]);
  const query = normalize(bindOver(SHOP, sql), planning);
  return planning.planner(required(soleSite(query.plan))).translate(query);
});

import { afterAll, beforeAll, describe, test } from 'vitest';
import { CHECKS, Subject } from '../../src/adapter/conformance/index.ts';
import { BUILT_IN_ADAPTERS } from '../../src/sources/registry.ts';
import { required } from '../../src/types/error.ts';
import { server } from '../servers/index.ts';
import { files, mysql, postgresql, sqlite } from './conformance-fixtures.ts';

const SOURCES = [
  { name: 'postgresql', adapter: 'postgresql', fixture: postgresql, missing: !server('postgresql') },
  { name: 'mariadb', adapter: 'mysql', fixture: mysql('mariadb'), missing: !server('mariadb') },
  { name: 'mysql', adapter: 'mysql', fixture: mysql('mysql'), missing: !server('mysql') },
  { name: 'sqlite', adapter: 'sqlite', fixture: sqlite, missing: false },
  { name: 'files', adapter: 'files', fixture: files, missing: false },
];

for (const { name, adapter, fixture, missing } of SOURCES) {
  describe.skipIf(missing)(name, () => {
    let subject: Subject;
    beforeAll(async () => {
      subject = await Subject.create(await required(BUILT_IN_ADAPTERS[adapter]).load(), fixture);
    });
    afterAll(() => subject?.close());
    for (const check of CHECKS) test(check.name, () => check.run(subject));
  });
}

import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { adapterFor, readAddress } from '../../src/catalog/address.ts';

const here = pathToFileURL(process.cwd()).pathname;

test.each([
  ['postgresql://h:5/d?sslmode=require', 'postgresql://h:5/d?sslmode=require', undefined, undefined],
  ['jdbc:postgresql://u:p%2F@h/d', 'postgresql://h/d', 'u', 'p/'],
  ['MySQL://u:a@b:c@h/d', 'mysql://h/d', 'u', 'a@b:c'],
  ['mysql://h/d?user=u&max_connections=2&password=p%26', 'mysql://h/d?max_connections=2', 'u', 'p&'],
  ['postgres://h/d?sslrootcert=ca.pem', `postgres://h/d?sslrootcert=${here}/ca.pem`, undefined, undefined],
  ['sqlite://./a b.db', `sqlite://${here}/a%20b.db`, undefined, undefined],
  ['sqlite:a.db', `sqlite://${here}/a.db`, undefined, undefined],
  ['file://data/x@2', `file://${here}/data/x@2`, undefined, undefined],
  ['file:///srv/a%23b/', 'file:///srv/a%23b', undefined, undefined],
  ['file://localhost/srv', 'file:///srv', undefined, undefined],
  ['ftp://u:p@h/', 'ftp://h/', 'u', 'p'],
  ['jdbc:h2:mem:x', 'jdbc:h2:mem:x', undefined, undefined],
])('%s', (written, address, user, password) => {
  expect(readAddress(written)).toEqual({ address, user, password });
  expect(readAddress(address).address).toBe(address);
});

test.each(['postgresql://u:1/x@h/d', 'postgresql://u:1?x@h/d', 'jdbc:oracle:thin:u/p@h', 'h;PWD=p', 'sqlite://'])(
  '%s is refused',
  (written) => expect(() => readAddress(written)).toThrow(/^the address /),
);

test('the scheme chooses the adapter', () => {
  expect(['mariadb://h', 'file:///x', 'h:1'].map(adapterFor)).toEqual(['mysql', 'files', undefined]);
});

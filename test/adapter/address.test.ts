import { describe, expect, it } from 'vitest';
import { serverAddress } from '../../src/adapter/address.ts';

const parse = (address: string) =>
  serverAddress({ name: 'shop', address, user: undefined, secret: undefined }, { scheme: 'postgresql', port: 5432 });

describe('the address of a server', () => {
  it('has defaults', () => {
    expect(parse('postgresql://db.example')).toMatchObject({
      port: 5432,
      database: undefined,
      tls: undefined,
      maxConnections: 8,
    });
  });

  it('decodes its parts', () => {
    expect(parse('postgresql://[::1]:6000/my%20shop?max_connections=2&connect_timeout=3')).toMatchObject({
      host: '::1',
      port: 6000,
      database: 'my shop',
      maxConnections: 2,
      connectTimeoutMs: 3000,
    });
    expect(parse('postgresql://%2Frun%2FPg/shop').host).toBe('/run/Pg');
  });

  it.each([
    ['sslmode=require', true, true],
    ['sslmode=verify-full', true, true],
    ['sslrootcert=ca.pem', true, true],
    ['sslmode=verify-ca', true, false],
    ['sslmode=no-verify', false, false],
  ])('with %s checks the certificate: %s, and the host: %s', (options, verifyCertificate, verifyHost) => {
    expect(parse(`postgresql://h/d?${options}`).tls).toMatchObject({ verifyCertificate, verifyHost });
  });

  it.each([
    ['postgresql://h/d?ssl_mode=require', 'Did you mean "sslmode"?'],
    ['postgresql://h/d?colour=red', 'The options are'],
    ['postgresql://h/d?sslmode=prefer', 'no fallback'],
    ['postgresql://h/d?sslmode=require&sslmode=disable', 'Remove one'],
    ['postgresql://h/d?sslmode=disable&sslrootcert=x', 'Remove one'],
    ['postgresql://h/d?sslcert=x', 'Give both'],
    ['postgresql://h/d?max_connections=0', 'whole number'],
    ['postgresql:///d', 'Write it as'],
    ['postgresql://h:port/d', 'Write it as'],
    ['postgresql://h/%zz', 'Write it as'],
  ])('refuses %s', (address, hint) => {
    expect(() => parse(address)).toThrow(
      expect.objectContaining({ source: 'shop', hint: expect.stringContaining(hint) }),
    );
  });
});

import { readFile } from 'node:fs/promises';
import type { FarviewError } from '../types/error.ts';
import { badAddress, reasonOf, tlsFailed } from './source-error.ts';

export const TLS_OPTIONS = ['sslmode', 'sslrootcert', 'sslcert', 'sslkey'] as const;

/** What an address asks of TLS. The files are read at each connect, so a renewed certificate needs no restart. */
export interface TlsSettings {
  readonly verifyCertificate: boolean;
  readonly verifyHost: boolean;
  readonly rootCertificateFile: string | undefined;
  readonly certificateFile: string | undefined;
  readonly keyFile: string | undefined;
}

/** Options for `tls.connect`. */
export interface TlsOptions {
  readonly rejectUnauthorized: boolean;
  readonly checkServerIdentity?: () => undefined;
  readonly ca?: Buffer | undefined;
  readonly cert?: Buffer | undefined;
  readonly key?: Buffer | undefined;
}

/** Unlike libpq's, `require` verifies: encryption to an unknown peer protects no password. */
const MODES: ReadonlyMap<string, Pick<TlsSettings, 'verifyCertificate' | 'verifyHost'>> = new Map([
  ['require', { verifyCertificate: true, verifyHost: true }],
  ['verify-full', { verifyCertificate: true, verifyHost: true }],
  ['verify-ca', { verifyCertificate: true, verifyHost: false }],
  ['no-verify', { verifyCertificate: false, verifyHost: false }],
]);

/** TLS is on when `sslmode` says so, or when a certificate is named. */
export function tlsSettings(connection: string, options: ReadonlyMap<string, string>): TlsSettings | undefined {
  const [mode, rootCertificateFile, certificateFile, keyFile] = TLS_OPTIONS.map((name) => options.get(name));
  const hasFiles = (rootCertificateFile ?? certificateFile ?? keyFile) !== undefined;
  if (!hasFiles && (mode ?? 'disable') === 'disable') return undefined;
  if (mode === 'disable') {
    throw badAddress(connection, 'sslmode=disable contradicts the certificate options', 'Remove one or the other.');
  }
  const checks = MODES.get(mode ?? 'require');
  if (!checks) {
    const hint = `Use one of disable, ${[...MODES.keys()].join(', ')}. TLS is on or off; there is no fallback.`;
    throw badAddress(connection, `"${mode}" is not a valid sslmode`, hint);
  }
  if ((certificateFile === undefined) !== (keyFile === undefined)) {
    throw badAddress(connection, 'a client certificate needs both sslcert and sslkey', 'Give both, or neither.');
  }
  return { ...checks, rootCertificateFile, certificateFile, keyFile };
}

export async function loadTls(connection: string, settings: TlsSettings): Promise<TlsOptions> {
  const read = async (option: string, file: string | undefined): Promise<Buffer | undefined> => {
    try {
      return file === undefined ? undefined : await readFile(file);
    } catch (error) {
      // The value stays out of the message: someone may have pasted a key where its path belongs.
      const reason = (error as NodeJS.ErrnoException).code;
      throw tlsFailed(
        connection,
        `cannot read the ${option} file (${reason})`,
        `Set ${option} to the path of a PEM file.`,
      );
    }
  };
  return {
    rejectUnauthorized: settings.verifyCertificate,
    ...(settings.verifyHost ? {} : { checkServerIdentity: () => undefined }),
    ca: await read('sslrootcert', settings.rootCertificateFile),
    cert: await read('sslcert', settings.certificateFile),
    key: await read('sslkey', settings.keyFile),
  };
}

const REMEDIES: readonly (readonly [RegExp, string])[] = [
  [
    /altnames|hostname\/ip does not match/i,
    'Connect by a name that the certificate lists, or set sslmode=verify-ca to skip the check of the name.',
  ],
  [/has expired|not yet valid/i, 'Renew the certificate, or check the clock.'],
  [
    /self.signed|unable to (verify|get (local )?issuer)|certificate signature failure/i,
    'Set sslrootcert to the PEM file of the authority that signed the certificate, or sslmode=no-verify to trust any.',
  ],
  [
    /does not support (ssl|secure)/i,
    'Turn TLS on at the source, or set sslmode=disable to connect without encryption.',
  ],
  [/(ssl|pem|decoder|x509 certificate) routines/i, 'Check the files named by sslrootcert, sslcert and sslkey.'],
];

/** The error to report if a failed connect was TLS's doing. Drivers replace the error codes, so the text decides. */
export function tlsFailure(connection: string, error: unknown): FarviewError | undefined {
  const reason = reasonOf(error).trim();
  const remedy = REMEDIES.find(([pattern]) => pattern.test(reason));
  return remedy && tlsFailed(connection, reason, remedy[1]);
}

import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { FarviewError, SqlState, unsupported } from '../../types/error.ts';
import { BYTEA, INT4, INT8, TEXT } from '../../types/sql-type.ts';
import { parseValue } from '../../types/text-form.ts';
import { checkedBy, PARTIAL, TOTAL } from '../constant.ts';
import { type FunctionDefinition, scalar } from '../definition.ts';
import { checkLength } from './characters.ts';
import { alias, checkCount } from './strings.ts';

interface Encoding {
  encode(bytes: Buffer): string;
  decode(text: string): Uint8Array;
}

function decodeChecked(text: string, encoding: 'hex' | 'base64', form: (digits: string) => boolean): Uint8Array {
  const digits = text.replace(/[ \t\r\n]/g, '');
  if (!form(digits)) throw new FarviewError(SqlState.invalidParameterValue, `invalid ${encoding} data`);
  return Buffer.from(digits, encoding);
}

const ENCODINGS: ReadonlyMap<string, Encoding> = new Map<string, Encoding>([
  [
    'hex',
    {
      encode: (bytes) => bytes.toString('hex'),
      decode: (text) => decodeChecked(text, 'hex', (digits) => digits.length % 2 === 0 && !/[^\da-f]/i.test(digits)),
    },
  ],
  [
    'base64',
    {
      encode: (bytes) => bytes.toString('base64').replace(/[^=]{76}/g, '$&\n'),
      decode: (text) =>
        decodeChecked(text, 'base64', (digits) => digits.length % 4 === 0 && /^[a-z\d+/]*={0,2}$/i.test(digits)),
    },
  ],
  [
    'escape',
    {
      encode: (bytes) =>
        bytes
          .toString('latin1')
          .replace(/[\0\\\x80-\xff]/g, (c) =>
            c === '\\' ? '\\\\' : `\\${c.charCodeAt(0).toString(8).padStart(3, '0')}`,
          ),
      // The leading character keeps a text that starts with \x from being read as hexadecimal.
      decode: (text) => (parseValue(` ${text}`, BYTEA) as Uint8Array).subarray(1),
    },
  ],
]);

function encodingOf([name]: [string]): Encoding {
  const encoding = ENCODINGS.get(name.toLowerCase());
  if (encoding) return encoding;
  throw new FarviewError(SqlState.invalidParameterValue, `unrecognized encoding: "${name}"`, {
    hint: 'Use hex, base64 or escape.',
  });
}

function encode([bytes, name]: [Uint8Array, string]): string {
  checkLength(bytes.length * 2);
  return encodingOf([name]).encode(Buffer.from(bytes));
}

function checkUtf8([name]: [string]): void {
  if (!/^utf-?8$/i.test(name)) throw unsupported(`the encoding "${name}"`, { hint: 'Use UTF8.' });
}

function convertTo([text, name]: [string, string]): Uint8Array {
  checkUtf8([name]);
  return Buffer.from(text);
}

function convertFrom([bytes, name]: [Uint8Array, string]): string {
  checkUtf8([name]);
  if (isUtf8(bytes) && !bytes.includes(0)) return Buffer.from(bytes).toString();
  throw new FarviewError(SqlState.characterNotInRepertoire, 'invalid byte sequence for encoding "UTF8"');
}

function substring([bytes, start, count = Infinity]: [Uint8Array, number, number]): Uint8Array {
  checkCount([count]);
  return bytes.subarray(Math.max(0, start - 1), Math.max(0, start - 1 + count));
}

function getByte([bytes, index]: [Uint8Array, number]): number {
  const byte = bytes[index];
  if (byte !== undefined) return byte;
  throw new FarviewError(SqlState.arraySubscriptError, `index ${index} out of valid range, 0..${bytes.length - 1}`);
}

function concatenate([a, b]: [Uint8Array, Uint8Array]): Uint8Array {
  checkLength(a.length + b.length);
  return Buffer.concat([a, b]);
}

export const BYTES: readonly FunctionDefinition[] = [
  ...[TEXT, BYTEA].map((type) =>
    scalar('md5', [type], TEXT, ([data]: [string | Uint8Array]) => createHash('md5').update(data).digest('hex'), TOTAL),
  ),
  ...['sha224', 'sha256', 'sha384', 'sha512'].map((name) =>
    scalar(name, [BYTEA], BYTEA, ([bytes]: [Uint8Array]) => createHash(name).update(bytes).digest(), TOTAL),
  ),
  scalar('encode', [BYTEA, TEXT], TEXT, encode, checkedBy([1], encodingOf)),
  scalar('decode', [TEXT, TEXT], BYTEA, ([text, name]: [string, string]) => encodingOf([name]).decode(text), PARTIAL),
  scalar('convert_to', [TEXT, TEXT], BYTEA, convertTo, checkedBy([1], checkUtf8)),
  scalar('convert_from', [BYTEA, TEXT], TEXT, convertFrom, PARTIAL),
  scalar('to_hex', [INT4], TEXT, ([n]: [number]) => (n >>> 0).toString(16), TOTAL),
  scalar('to_hex', [INT8], TEXT, ([n]: [bigint]) => BigInt.asUintN(64, n).toString(16), TOTAL),
  scalar('octet_length', [BYTEA], INT4, ([bytes]: [Uint8Array]) => bytes.length, TOTAL),
  alias('length', [BYTEA], 'octet_length'),
  scalar('||', [BYTEA, BYTEA], BYTEA, concatenate, TOTAL),
  scalar('substring', [BYTEA, INT4, INT4], BYTEA, substring, { ...checkedBy([2], checkCount), optional: 1 }),
  { ...alias('substr', [BYTEA, INT4, INT4], 'substring'), optional: 1 },
  scalar('get_byte', [BYTEA, INT4], INT4, getByte, PARTIAL),
];

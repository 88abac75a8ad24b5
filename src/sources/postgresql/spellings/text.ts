import type { Spelling } from '../../../sqlgen/dialect.ts';
import { compound, firstOf, forTypes, infix, named } from '../../../sqlgen/spelling.ts';
import { isInteger, isString } from '../../../types/sql-type.ts';
import type { Server } from '../server.ts';
import { type Spellings, sameName, sameNameWithUnicodeRules, since, unicodeRules } from './builders.ts';

const words = (text: string): string[] => text.split(' ');

/** `quote_ident` is missing because the server's keywords depend on its version. */
const EVERYWHERE = words(
  'length octet_length concat concat_ws left right strpos starts_with btrim ltrim rtrim lpad rpad replace translate ' +
    'reverse repeat ascii chr md5 sha224 sha256 sha384 sha512 encode decode convert_to convert_from get_byte to_hex ' +
    'quote_literal quote_nullable like_escape',
);

const REGEXES = words('~* regexp_match regexp_split_to_array');

/** Spells a call unless it needs a newer server. */
const unlessBefore =
  (server: Server, major: number, isNewer: (args: Parameters<Spelling>[0]) => boolean, spelling: Spelling): Spelling =>
  (args, type) =>
    server.version < major * 10_000 && isNewer(args) ? undefined : spelling(args, type);

export const textSpellings = (server: Server): Spellings => ({
  ...sameName(...EVERYWHERE),
  ...sameNameWithUnicodeRules(server, 'lower', 'upper', 'initcap', ...REGEXES),
  ...since(server, 13, sameName('similar_to_escape')),
  ...since(
    server,
    15,
    sameNameWithUnicodeRules(server, 'regexp_like', 'regexp_count', 'regexp_instr', 'regexp_substr'),
  ),
  '||': forTypes((type) => isString(type) || type.kind === 'bytea', infix('||')),
  '~': firstOf(
    forTypes(isString, unicodeRules(server, infix('~'))),
    forTypes(isInteger, ([n]) => n && compound(`~ ${n.text}`)),
  ),
  ilike: unicodeRules(server, infix('ILIKE')),
  format: (args, type) => (/^[^I]*$/.test(String(args[0]?.constant ?? 'I')) ? named('format')(args, type) : undefined),
  // Before version 14, the grammar has no place for commas in an unqualified OVERLAY.
  overlay: named('pg_catalog.overlay'),
  substring: firstOf(forTypes(isString, unicodeRules(server, named('substring'))), (args, type) =>
    args[1]?.type.kind === 'int4' ? named('substring')(args, type) : undefined,
  ),
  split_part: unlessBefore(server, 14, ([, , field]) => !(Number(field?.constant) > 0), named('split_part')),
  regexp_replace: unlessBefore(
    server,
    15,
    ([, , , start]) => start?.type.kind === 'int4',
    unicodeRules(server, named('regexp_replace')),
  ),
});

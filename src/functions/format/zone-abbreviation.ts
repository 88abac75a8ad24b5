import { formatOffset } from '../../types/datetime-text.ts';
import { fixedOffsetOf, toMillis, zoneOffset } from '../../types/time-zone.ts';
import { remembered } from '../constant.ts';

/** What the IANA database calls the times that Intl names like this: in winter, then in summer. */
const ABBREVIATIONS: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    'Coordinated Universal': 'UTC',
    'Greenwich Mean': 'GMT',
    British: 'GMT BST',
    Irish: 'IST',
    'Western European': 'WET WEST',
    'Central European': 'CET CEST',
    'Eastern European': 'EET EEST',
    Moscow: 'MSK MSD',
    Israel: 'IST IDT',
    'West Africa': 'WAT',
    'Central Africa': 'CAT',
    'East Africa': 'EAT',
    'South Africa': 'SAST',
    Pakistan: 'PKT',
    India: 'IST',
    China: 'CST CDT',
    Taipei: 'CST',
    Taiwan: 'CST',
    'Hong Kong': 'HKT',
    Philippine: 'PST',
    Japan: 'JST',
    Korean: 'KST',
    'Western Indonesia': 'WIB',
    'Central Indonesia': 'WITA',
    'Eastern Indonesia': 'WIT',
    'Australian Western': 'AWST AWDT',
    'Australian Central': 'ACST ACDT',
    'Australian Eastern': 'AEST AEDT',
    'New Zealand': 'NZST NZDT',
    Chamorro: 'ChST',
    'American Samoa': 'SST',
    Alaska: 'AKST AKDT',
    'Hawaii-Aleutian': 'HST HDT',
    Pacific: 'PST PDT',
    'Mexican Pacific': 'MST MDT',
    Yukon: 'MST',
    Mountain: 'MST MDT',
    Central: 'CST CDT',
    Cuba: 'CST CDT',
    Eastern: 'EST EDT',
    Atlantic: 'AST ADT',
    Newfoundland: 'NST NDT',
  }).map(([name, abbreviations]) => [name, abbreviations.split(' ')]),
);

/** Places where Intl and the IANA database disagree on whether the time has a name. */
const UNNAMED = /\/(?:Casey|Troll|Colombo|Minsk)$/i;
const BRITISH = /^Europe\/(?:Guernsey|Isle_of_Man|Jersey)$/i;

const longNames = remembered(
  (timeZone: string) => new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'long' }),
);

/** Zones without an abbreviation go by their offset, as in `+0545`. */
export function zoneAbbreviation(zone: string, instant: bigint): string {
  if (fixedOffsetOf(zone) !== undefined) {
    const [, bracketed, letters = ''] = /^<(.*)>|^(?:etc\/)?([a-z]*)/i.exec(zone) ?? [];
    return bracketed ?? letters.toUpperCase();
  }
  const [, name = '', season] =
    /, (.*?)(?: Standard| (Summer|Daylight))? Time$/.exec(
      longNames(BRITISH.test(zone) ? 'Europe/London' : zone).format(toMillis(instant)),
    ) ?? [];
  const abbreviation = UNNAMED.test(zone) ? undefined : ABBREVIATIONS.get(name)?.[season ? 1 : 0];
  return abbreviation ?? formatOffset(zoneOffset(zone, instant)).replaceAll(':', '');
}

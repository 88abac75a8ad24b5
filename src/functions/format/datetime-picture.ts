import { remembered } from '../constant.ts';
import { pictureReader } from './picture.ts';

/** Patterns that are written in upper or lower case; longer ones come before those that they start with. */
const PATTERNS =
  'A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I J MI MM ' +
  'MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y';

const KEYS = `Day Dy Month Mon ${PATTERNS} ${PATTERNS.toLowerCase()}`.replaceAll('.', '\\.').replaceAll(' ', '|');

export const readDatetimePicture = remembered(
  pictureReader(`(?<prefix>FM|fm|TM|tm)?(?<key>${KEYS})(?<suffix>TH|th|SP)?|FM|fm|TM|tm`),
);

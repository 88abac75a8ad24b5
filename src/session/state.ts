import type { ParsedStatement } from '../syntax/statement.ts';
import { FarviewError, SqlState } from '../types/error.ts';
import type { SqlType } from '../types/sql-type.ts';
import { Settings } from './settings.ts';

/** The settings in force, and those that will be once the transaction commits, which lack what SET LOCAL did. */
export interface SettingsPair {
  readonly current: Settings;
  readonly lasting: Settings;
}

/** An open BEGIN. It holds no writes, so settings are all that it can take back. */
export interface TransactionBlock {
  readonly before: Settings;
  readonly savepoints: { readonly name: string; readonly settings: SettingsPair }[];
  /** When it began, which is what `now()` gives within it. */
  readonly began: bigint;
  failed: boolean;
}

export interface PreparedStatement {
  readonly parsed: ParsedStatement;
  readonly types: readonly SqlType[];
}

/** What one statement of a session leaves for the next. */
export class SessionState {
  settings: SettingsPair = { current: new Settings(), lasting: new Settings() };
  block: TransactionBlock | undefined;
  readonly prepared = new Map<string, PreparedStatement>();

  replaceSettings(settings: Settings): void {
    this.settings = { current: settings, lasting: settings };
  }

  set(name: string, value: string | undefined, local = false): void {
    const { current, lasting } = this.settings;
    this.settings = { current: current.with(name, value), lasting: local ? lasting : lasting.with(name, value) };
  }

  checkWritable(settings: Settings): void {
    if (settings.get('transaction_read_only') === 'on') {
      throw new FarviewError(SqlState.readOnlySqlTransaction, 'cannot change anything in a read-only transaction');
    }
    if (!this.block) return;
    throw new FarviewError(SqlState.activeSqlTransaction, 'cannot change anything inside a transaction block', {
      detail: 'Each statement that writes is atomic and commits by itself, so ROLLBACK could not undo it.',
      hint: 'Run it outside BEGIN … COMMIT.',
    });
  }
}

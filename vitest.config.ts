import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/servers/global-setup.ts',
    // Limits that only catch a hang: the tests share their cores with three database servers.
    testTimeout: 120_000,
    hookTimeout: 240_000,
  },
});

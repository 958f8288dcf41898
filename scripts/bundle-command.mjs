// Replaces the compiled dist/cli/main.js with a bundle, whose other files go in dist/command. Node takes longer to find and
// load some 900 modules than a small scan takes to run.
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

/** Native code, and large packages that a scan of files does not load. */
const INSTALLED = /^(@duckdb\/node-bindings|@google-cloud\/|@grpc\/|google-auth-library|nodemailer|undici)/;
/** The page embeds the text of these modules' functions, so their names must stay. They are taken as tsc compiled them. */
const FOR_BROWSER = /\/browser-[\w-]+\.ts$/;

/** What a scan loads, in that order. Each of these files takes all that its modules import and no earlier one has. */
const STAGES = {
  program: /cli[\\/]program\.ts$/,
  context: /cli[\\/](context|scanning)\.ts$/,
  files: /sources[\\/]files[\\/]index\.ts$/,
  database: /duckdb[\\/]database\.ts$/,
  collectors: /functions[\\/](plan|collect-\w+|store)[\\/]index\.ts$/,
  findings: /forget[\\/]store\.ts$/,
  rules: /rules[\\/]index\.ts$/,
  analyzers: /functions[\\/]analyze-\w+[\\/]index\.ts$/,
  report: /report[\\/](load|report-document|document[\\/]terminal)\.ts$/,
};

const root = fileURLToPath(new URL('..', import.meta.url));
const folder = join(root, 'dist/command');

rmSync(folder, { recursive: true, force: true });
const { output } = await build({
  cwd: root,
  input: 'cli/main.ts',
  platform: 'node',
  external: INSTALLED,
  plugins: [
    {
      // V8 reads JSON faster than the same data as code.
      name: 'json-as-text',
      load: {
        filter: { id: /list-prices\.json$/ },
        handler: (id) => ({
          moduleType: 'js',
          code: `export default JSON.parse(${JSON.stringify(JSON.stringify(JSON.parse(readFileSync(id))))})`,
        }),
      },
    },
    {
      name: 'browser-code',
      resolveId: {
        filter: { id: FOR_BROWSER },
        handler: (id, importer) => ({
          id: join('..', join(importer, '..', id).slice(root.length))
            .replaceAll('\\', '/')
            .replace(/ts$/, 'js'),
          external: true,
        }),
      },
    },
  ],
  checks: { ineffectiveDynamicImport: false },
  makeAbsoluteExternalsRelative: false,
  output: {
    dir: join(root, 'dist'),
    entryFileNames: 'cli/main.js',
    chunkFileNames: 'command/[name]-[hash].js',
    codeSplitting: { groups: Object.entries(STAGES).map(([name, test]) => ({ name, test })) },
    comments: false,
    charset: 'ascii',
  },
});
chmodSync(join(root, 'dist/cli/main.js'), 0o755);

// The licences of the bundled packages ask to go with every copy.
const modules = output.flatMap(({ moduleIds = [] }) => moduleIds).map((id) => id.replaceAll('\\', '/'));
const packages = new Set(modules.flatMap((id) => /^[^\0]*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []));
const notices = [...packages].sort().map((path) => {
  const { name, version, license } = JSON.parse(readFileSync(join(path, 'package.json')));
  const files = readdirSync(path).filter((file) => /^licen[cs]e/i.test(file));
  return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(path, file), 'utf8'))].join(
    '\n\n',
  );
});
writeFileSync(join(folder, 'LICENSES.txt'), notices.join('\n\n'));

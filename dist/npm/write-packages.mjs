// Writes the sources of the two npm packages: `gatepost`, which starts the programs, and the package with the binaries
// for this platform, except for those binaries.
//
//     node write-packages.mjs VERSION LAUNCHER_DIRECTORY PLATFORM_DIRECTORY
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// The hook binaries are not listed, because only `gatepost install` reads them.
const PROGRAMS = ["gatepost", "gatepost-ascii", "gatepost-doctor", "gatepost-leaks", "gatepost-placeholders"];
const RELEASED_PLATFORMS = ["darwin-arm64", "linux-x64", "win32-x64"];

const [version, launcherDirectory, platformDirectory] = process.argv.slice(2);
const hostPlatform = `${process.platform}-${process.arch}`;

function writeManifest(directory, fields) {
  const manifest = { ...fields, version, license: "MIT OR Apache-2.0" };
  writeFileSync(join(directory, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
}

mkdirSync(join(launcherDirectory, "bin"), { recursive: true });
copyFileSync(join(import.meta.dirname, "launcher.js"), join(launcherDirectory, "launcher.js"));
for (const name of PROGRAMS) {
  const script = `#!/usr/bin/env node\nimport { runProgram } from "../launcher.js";\n\nrunProgram("${name}");\n`;
  writeFileSync(join(launcherDirectory, "bin", `${name}.js`), script, { mode: 0o755 });
}
writeManifest(launcherDirectory, {
  name: "gatepost",
  description: "Git hooks and agent guardrails that prove they are on",
  type: "module",
  engines: { node: ">=26" },
  bin: Object.fromEntries(PROGRAMS.map((name) => [name, `bin/${name}.js`])),
  optionalDependencies: Object.fromEntries(
    [...RELEASED_PLATFORMS, hostPlatform].map((platform) => [`@gatepost/${platform}`, version]),
  ),
});
writeManifest(platformDirectory, {
  name: `@gatepost/${hostPlatform}`,
  description: `The gatepost binaries for ${hostPlatform}`,
  os: [process.platform],
  cpu: [process.arch],
  preferUnplugged: true,
});

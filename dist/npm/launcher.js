// Starts a native program of the package for this platform. No hook runs this file: `gatepost install` copies the
// native binaries into the clone.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";

const EXIT_UNKNOWN = 2;
const IS_WINDOWS = process.platform === "win32";

export function runProgram(name) {
  const platformPackage = `@gatepost/${process.platform}-${process.arch}`;
  try {
    const path = createRequire(import.meta.url).resolve(`${platformPackage}/bin/${name}${IS_WINDOWS ? ".exe" : ""}`);
    const args = process.argv.slice(2);
    if (!IS_WINDOWS) {
      process.execve(path, [path, ...args], process.env);
    }
    const { error, status } = spawnSync(path, args, { stdio: "inherit" });
    if (error) {
      throw error;
    }
    process.exitCode = status ?? EXIT_UNKNOWN;
  } catch (error) {
    const cause = error.code === "MODULE_NOT_FOUND" ? `the package ${platformPackage} is not installed` : error.message;
    console.error(`gatepost: cannot start ${name}: ${cause}`);
    process.exitCode = EXIT_UNKNOWN;
  }
}

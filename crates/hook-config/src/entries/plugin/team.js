/** Reports an unguarded clone at the start of a session, and passes every other event. */
async function requestReply(payload) {
  const gitDirectory = payload.hook_event_name === "SessionStart" && (await findGitDirectory(payload.cwd));
  return gitDirectory && !isInstalled(gitDirectory) ? config.unguardedReply : {};
}

//! Git's built-in subcommands: each one's option table, in the format of [`crate::options`], and its parser.

use super::action::{Action, Integration};
use super::{SubcommandCall, checkout, config, history, index, plumbing, refs, repositories, stash};
use crate::text::is_listed;

type SubcommandParser = fn(&mut SubcommandCall) -> Action;

/// Adds the options of the subcommands that accept pathspecs and `--patch`.
macro_rules! with_paths {
    ($own:literal) => {
        concat!($own, " pathspec-from-file= pathspec-file-nul p,patch U,unified= inter-hunk-context=")
    };
}

/// Adds the options of the subcommands that merge.
macro_rules! merging {
    ($own:literal) => {
        concat!($own, " abort quit continue autostash strategy= X,strategy-option= S,gpg-sign?")
    };
}

const CHERRY_PICK_OPTIONS: &str = merging!("skip cleanup= m,mainline= empty= e,edit");

const READ_ONLY_SUBCOMMANDS: &str = "cat-file check-attr check-ignore check-mailmap check-ref-format cherry column \
    count-objects describe for-each-ref get-tar-commit-id help last-modified ls-files ls-remote ls-tree merge-base \
    merge-tree name-rev patch-id repo request-pull show-branch show-index show-ref status stripspace var verify-commit \
    verify-pack verify-tag version";

/// Read-only unless they are given `--output`.
const DIFF_SUBCOMMANDS: &str = "annotate blame diff diff-files diff-index diff-pairs diff-tree log range-diff rev-list \
    shortlog show whatchanged";

/// Built in, so no alias can have these names.
const OTHER_SUBCOMMANDS: &str = "backfill bugreport commit-graph commit-tree credential daemon diagnose difftool \
    fast-import fetch-pack fmt-merge-msg for-each-repo gc hash-object hook index-pack interpret-trailers mailinfo \
    mailsplit maintenance merge-index mktag mktree multi-pack-index notes pack-objects pack-refs prune prune-packed \
    repack replace replay rerere send-email unpack-file unpack-objects update-server-info write-tree";

pub fn find_subcommand(verb: &[u8]) -> Option<(&'static str, SubcommandParser)> {
    Some(match verb {
        b"add" | b"stage" => (
            with_paths!("A,all u,update n,dry-run f,force i,interactive e,edit refresh renormalize chmod="),
            index::parse_add,
        ),
        b"commit" => (
            with_paths!(
                "n,no-verify a,all i,include o,only amend dry-run short porcelain long z,null m,message= F,file= author= \
                 date= c,reedit-message= C,reuse-message= fixup= squash= trailer= t,template= cleanup= S,gpg-sign? \
                 u,untracked-files?"
            ),
            index::parse_commit,
        ),
        b"rm" => ("f,force cached r n,dry-run pathspec-from-file= pathspec-file-nul", index::parse_rm),
        b"mv" => ("f,force n,dry-run", index::parse_mv),
        b"clean" => ("f,force n,dry-run i,interactive d x X e,exclude=", index::parse_clean),
        b"apply" => (
            "check stat numstat summary apply index cached 3,3way R,reverse p= C= directory= exclude= include= \
             build-fake-ancestor= whitespace=",
            index::parse_apply,
        ),
        b"reset" => (with_paths!("hard soft mixed merge keep"), checkout::parse_reset),
        b"checkout" => (
            with_paths!("f,force b= B= orphan= d,detach m,merge t,track? overlay 2,ours 3,theirs conflict="),
            checkout::parse_checkout,
        ),
        b"switch" => (
            "f,force discard-changes c,create= C,force-create= orphan= d,detach m,merge t,track? conflict=",
            checkout::parse_switch,
        ),
        b"restore" => (with_paths!("s,source= S,staged W,worktree overlay conflict="), checkout::parse_restore),
        b"checkout-index" => ("a,all f,force stdin z temp prefix= stage=", checkout::parse_checkout_index),
        b"read-tree" => {
            ("u reset n,dry-run prefix= super-prefix= index-output= exclude-per-directory=", checkout::parse_read_tree)
        }
        b"stash" => (
            with_paths!("u,include-untracked a,all S,staged k,keep-index m,message= index output="),
            stash::parse_stash,
        ),
        b"push" => (
            "no-verify f,force force-with-lease? mirror d,delete n,dry-run repo= recurse-submodules= receive-pack= exec= \
             o,push-option=",
            history::parse_push,
        ),
        b"branch" => (
            "d,delete D f,force m,move M c,copy C r,remotes a,all l,list show-current dry-run t,track? set-upstream \
             u,set-upstream-to= unset-upstream edit-description contains? no-contains? merged? no-merged? points-at= \
             sort= format= delete-merged= forked=",
            history::parse_branch,
        ),
        b"merge" => (merging!("no-verify s= m,message= F,file= into-name= cleanup="), |call| {
            history::parse_integration(call, Integration::Merge)
        }),
        b"pull" => (
            merging!(
                "no-verify s= dry-run r,rebase? cleanup= upload-pack= j,jobs? depth= shallow-since= shallow-exclude= \
                 deepen= refmap= o,server-option= negotiation-tip= negotiation-restrict= negotiation-include="
            ),
            |call| history::parse_integration(call, Integration::Pull),
        ),
        b"rebase" => (
            merging!(
                "no-verify s= skip i,interactive onto= x,exec= C= whitespace= empty= trailer= r,rebase-merges? show-current-patch"
            ),
            |call| history::parse_integration(call, Integration::Rebase),
        ),
        b"cherry-pick" => (CHERRY_PICK_OPTIONS, |call| history::parse_integration(call, Integration::CherryPick)),
        b"revert" => (CHERRY_PICK_OPTIONS, |call| history::parse_integration(call, Integration::Revert)),
        b"am" => (
            "n,no-verify abort quit continue r,resolved skip show-current-patch? quoted-cr= whitespace= directory= \
             exclude= include= C= p= patch-format= resolvemsg= empty= S,gpg-sign?",
            |call| history::parse_integration(call, Integration::Am),
        ),
        b"bisect" => ("", history::parse_bisect),
        b"config" => (config::OPTION_TABLE, config::parse_config),
        b"worktree" => ("f,force n,dry-run b= B= d,detach orphan reason= expire=", repositories::parse_worktree),
        b"init" => {
            ("template= separate-git-dir= b,initial-branch= object-format= ref-format= bare", repositories::parse_init)
        }
        b"clone" => (
            "b,branch= o,origin= c,config= depth= j,jobs= u,upload-pack= template= reference= separate-git-dir= filter= \
             shallow-since= shallow-exclude= revision= bare mirror",
            repositories::parse_clone,
        ),
        b"submodule" => ("", repositories::parse_submodule),
        b"rev-parse" => ("", repositories::parse_rev_parse),
        b"fetch" => (
            "f,force dry-run upload-pack= j,jobs= depth= deepen= shallow-since= shallow-exclude= refmap= filter= \
             o,server-option= negotiation-tip= negotiation-restrict= negotiation-include=",
            refs::parse_fetch,
        ),
        b"remote" => ("", refs::parse_remote),
        b"tag" => ("l,list v,verify m,message= F,file= u,local-user= sort= format=", refs::parse_tag),
        b"update-ref" => ("m= d no-deref z stdin", refs::parse_update_ref),
        b"refs" => ("message= no-deref", refs::parse_refs),
        b"symbolic-ref" => ("m= d,delete", refs::parse_symbolic_ref),
        b"reflog" => ("expire= expire-unreachable= all n,dry-run", refs::parse_reflog),
        b"send-pack" | b"http-push" => ("n,dry-run", refs::parse_send_pack),
        b"filter-repo" => ("f,force partial refs analyze dry-run version", refs::parse_filter_repo),
        b"filter-branch" | b"history" | b"mergetool" => ("dry-run tool= tool-help", plumbing::parse_rewrite),
        b"subtree" => ("P,prefix= m,message= b,branch= onto= annotate=", plumbing::parse_subtree),
        b"sparse-checkout" => ("cone stdin n,dry-run rules-file=", plumbing::parse_sparse_checkout),
        b"update-index" => ("stdin index-info cacheinfo= g,again chmod= index-version=", plumbing::parse_update_index),
        b"merge-file" => ("p,stdout object-id L= marker-size= diff-algorithm=", plumbing::parse_merge_file),
        b"archive" => ("o,output=", plumbing::parse_export),
        b"format-patch" => ("output= o,output-directory=", plumbing::parse_export),
        b"bundle" => ("", plumbing::parse_bundle),
        b"lfs" => ("", plumbing::parse_lfs),
        b"fsck" => ("lost-found", plumbing::parse_query),
        b"fast-export" => ("export-marks=", plumbing::parse_query),
        b"grep" => ("e= f= O,open-files-in-pager?", plumbing::parse_query),
        _ if is_listed(verb, DIFF_SUBCOMMANDS) => ("output= S= G= grep=", plumbing::parse_query),
        _ if is_listed(verb, READ_ONLY_SUBCOMMANDS) => ("", |_| Action::Read),
        _ if is_listed(verb, OTHER_SUBCOMMANDS) => ("", |_| Action::Other),
        _ => return None,
    })
}

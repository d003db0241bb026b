//! `lsof`, `fuser` and `kill-port`, which find processes by their sockets and files.

use std::path::Path;

use bstr::ByteSlice;
use gatepost_core::collections::sort_unique;
use gatepost_core::process_table::{Protocol, Socket};

use super::signal::extract_signal_option;
use super::{Invocation, SignalCall, SignalCommand, parse_number_list};
use crate::options::Options;
use crate::text;

const FUSER_OPTIONS: &str = "k,kill n,namespace= m,mount c M,ismountpoint l,list-signals w,writeonly V,version";

fn parse_protocol(name: &[u8]) -> Option<Protocol> {
    match name.to_ascii_lowercase().as_slice() {
        b"tcp" => Some(Protocol::Tcp),
        b"udp" => Some(Protocol::Udp),
        _ => None,
    }
}

fn find_socket_owners(invocation: &Invocation, is_match: impl Fn(&Socket) -> bool) -> Option<Vec<u32>> {
    Some(invocation.table.list_sockets()?.iter().filter(|socket| is_match(socket)).map(|socket| socket.pid).collect())
}

fn find_path_users(invocation: &Invocation, is_match: impl Fn(&Path) -> bool) -> Option<Vec<u32>> {
    Some(invocation.table.list_paths_in_use()?.iter().filter(|(_, path)| is_match(path)).map(|(pid, _)| *pid).collect())
}

fn select_fuser_pids(invocation: &Invocation, options: &Options) -> Option<Vec<u32>> {
    if options.asks_for_help || options.parsed.iter().any(|(name, _)| !matches!(*name, "kill" | "namespace")) {
        return None;
    }
    let mut pids = Vec::new();
    for name in &options.operands {
        let (port, namespace) =
            name.rsplit_once_str("/").unwrap_or((name, options.value("namespace").unwrap_or_default()));
        pids.extend(match parse_protocol(namespace).zip(text::parse_number::<u16>(port)) {
            Some(address) => find_socket_owners(invocation, |socket| (socket.protocol, socket.local_port) == address)?,
            None => {
                let Some(path) = invocation.resolve_path(name) else { continue };
                find_path_users(invocation, |used| used == path)?
            }
        });
    }
    Some(sort_unique(pids))
}

pub(super) fn evaluate_fuser(invocation: &Invocation) -> Option<SignalCall> {
    let (signal, args) = extract_signal_option(invocation.args);
    let options = Some(Options::parse(FUSER_OPTIONS, &args)).filter(|options| options.has("kill"))?;
    let command = SignalCommand::from_signal(signal.or(Some(b"KILL")))?;
    Some(SignalCall { program: "fuser", command, pids: select_fuser_pids(invocation, &options)? })
}

pub(super) fn list_fuser_output(invocation: &Invocation) -> Option<Vec<String>> {
    let pids =
        select_fuser_pids(invocation, &Options::parse(FUSER_OPTIONS, &extract_signal_option(invocation.args).1))?;
    Some(vec![pids.iter().map(|pid| format!(" {pid}")).collect()])
}

/// The npm package `kill-port`.
pub(super) fn evaluate_kill_port(invocation: &Invocation) -> Option<SignalCall> {
    let ports = invocation.args.iter().filter_map(|arg| parse_number_list::<u16>(arg)).collect::<Vec<_>>().concat();
    let pids = find_socket_owners(invocation, |socket| socket.is_listening && ports.contains(&socket.local_port))?;
    Some(SignalCall { program: "kill-port", command: SignalCommand::from_signal(Some(b"KILL"))?, pids })
}

/// The value of `lsof -i`: `[46][PROTOCOL][@HOST][:PORTS]`. The host and the IP version are not compared.
struct AddressFilter {
    protocol: Option<Protocol>,
    port_ranges: Vec<(u16, u16)>,
}

impl AddressFilter {
    fn parse(value: &[u8]) -> Option<Self> {
        let parse_range = |range: &[u8]| {
            let (first, last) = range.split_once_str("-").unwrap_or((range, range));
            text::parse_number(first).zip(text::parse_number(last))
        };
        let (prefix, port_ranges) = match text::as_known(value)?.rsplit_once_str(":") {
            Some((prefix, ports)) => (prefix, ports.split_str(",").map(parse_range).collect::<Option<_>>()?),
            None => (value, vec![(0, u16::MAX)]),
        };
        let name = prefix.split_str("@").next()?.trim_start_with(|version| matches!(version, '4' | '6'));
        Some(Self { protocol: if name.is_empty() { None } else { Some(parse_protocol(name)?) }, port_ranges })
    }

    /// A client that is connected to the port matches too.
    fn matches(&self, socket: &Socket) -> bool {
        let is_listed = |port| self.port_ranges.iter().any(|&(first, last)| (first..=last).contains(&port));
        self.protocol.is_none_or(|protocol| protocol == socket.protocol)
            && (is_listed(socket.local_port) || socket.remote_port.is_some_and(is_listed))
    }
}

#[derive(Default)]
struct LsofQuery<'a> {
    prints_only_pids: bool,
    is_listening_only: bool,
    addresses: Vec<AddressFilter>,
    /// Each name, and whether the files below it are included.
    names: Vec<(&'a [u8], bool)>,
}

impl<'a> LsofQuery<'a> {
    /// Returns `None` for an option that is not modeled.
    fn parse(args: &'a [text::Text]) -> Option<Self> {
        let (mut query, mut args) = (Self::default(), args.iter().map(Vec::as_slice).peekable());
        while let Some(arg) = args.next() {
            let Some(cluster) = arg.strip_prefix(b"-") else {
                query.names.push(if arg == b"+D" { (args.next()?, true) } else { (arg, false) });
                continue;
            };
            let (flags, option) = cluster.split_at(cluster.find_not_byteset("tnPwla").unwrap_or(cluster.len()));
            query.prints_only_pids |= flags.contains(&b't');
            let Some((letter, attached)) = option.split_first() else { continue };
            let value = args.next_if(|next| attached.is_empty() && !next.starts_with(b"-")).unwrap_or(attached);
            match letter {
                b'i' => query.addresses.push(AddressFilter::parse(value)?),
                b's' if value.eq_ignore_ascii_case(b"tcp:listen") => query.is_listening_only = true,
                _ => return None,
            }
        }
        (!query.addresses.is_empty() || !query.names.is_empty()).then_some(query)
    }

    fn matches(&self, socket: &Socket) -> bool {
        self.addresses.iter().any(|address| address.matches(socket))
            && (!self.is_listening_only || socket.is_listening || socket.protocol == Protocol::Udp)
    }
}

pub(super) fn list_lsof_output(invocation: &Invocation) -> Option<Vec<String>> {
    let query = LsofQuery::parse(invocation.args)?;
    if !query.prints_only_pids {
        return query.names.is_empty().then(|| format_socket_rows(invocation, &query))?;
    }
    let mut pids = find_socket_owners(invocation, |socket| query.matches(socket))?;
    for &(name, is_recursive) in &query.names {
        let path = invocation.resolve_path(name)?;
        pids.extend(find_path_users(invocation, |used| used == path || (is_recursive && used.starts_with(&path)))?);
    }
    Some(sort_unique(pids).iter().map(u32::to_string).collect())
}

/// Fills only the columns that pipelines select by: the command, the pid, the port and the state.
fn format_socket_rows(invocation: &Invocation, query: &LsofQuery) -> Option<Vec<String>> {
    let rows = invocation.table.list_sockets()?.iter().filter(|socket| query.matches(socket)).filter_map(|socket| {
        let (name, state) = (
            &invocation.table.find_process(socket.pid)?.name,
            if socket.is_listening { "LISTEN" } else { "ESTABLISHED" },
        );
        Some(format!("{name:.9} {} - - - - - - *:{} ({state})", socket.pid, socket.local_port))
    });
    Some(["COMMAND PID USER FD TYPE DEVICE SIZE/OFF NODE NAME".to_owned()].into_iter().chain(rows).collect())
}

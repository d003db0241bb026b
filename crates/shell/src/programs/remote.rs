//! Programs that run a command on another machine or in a container.

use bstr::ByteSlice;

use crate::Host;
use crate::options::Options;
use crate::text::{Text, to_lossy_string};

const SSH_OPTIONS: &str = "B= b= c= D= E= e= F= I= i= J= L= l= m= O= o= p= Q= R= S= W= w=";
const DOCKER_OPTIONS: &str = "e,env= env-file= u,user= w,workdir= f,file= p,project-name= profile= index=";

/// If `program` runs a command elsewhere, returns where, and that command.
pub fn find_remote_command(program: &str, arguments: &[Text]) -> Option<(Host, Vec<Text>)> {
    let skip_options = |table, words| Options::parse_leading(table, words).1;

    match program {
        "ssh" => {
            let (destination, rest) = skip_options(SSH_OPTIONS, arguments).split_first()?;
            let (code, shell) = (skip_options(SSH_OPTIONS, rest).join(&b' '), b"sh".to_vec());
            let words = if code.is_empty() { vec![shell] } else { vec![shell, b"-c".to_vec(), code] };
            Some((Host::Machine(to_lossy_string(destination.rsplit_str("@").next()?)), words))
        }
        "kubectl" | "oc" => {
            let (selectors, rest) = arguments.split_at(arguments.iter().position(|word| word == b"--")?);
            let is_exec = selectors.iter().any(|word| word == b"exec");
            is_exec.then(|| (Host::Machine(to_lossy_string(&selectors.join(&b' '))), rest[1..].to_vec()))
        }
        "docker" | "podman" | "docker-compose" => {
            let (mut verb, mut rest) = skip_options(DOCKER_OPTIONS, arguments).split_first()?;
            if verb == b"compose" {
                (verb, rest) = skip_options(DOCKER_OPTIONS, rest).split_first()?;
            }
            let (container, words) = skip_options(DOCKER_OPTIONS, rest).split_first().filter(|_| verb == b"exec")?;
            Some((Host::Container(to_lossy_string(container)), words.to_vec()))
        }
        _ => None,
    }
}

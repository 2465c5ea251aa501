//! MARIA's options, which act in the order given, read as `getopt_long` reads them.

/// The letter, the long name, the argument if there is one, and the help.
const OPTIONS: [(char, &str, &str, &str); 37] = [
    ('m', "model", "MODEL", "load a model"),
    ('b', "breadth-first-search", "MODEL", "load a model and generate its graph breadth first"),
    ('d', "depth-first-search", "MODEL", "load a model and generate its graph depth first"),
    ('L', "lossless", "MODEL", "load a model, to count its states without a graph"),
    ('M', "md5-compacted", "MODEL", "as -L, keeping 64 bits of each state's hash"),
    ('P', "probabilistic", "MODEL", "as -L, setting a few bits for each state"),
    ('g', "graph", "NAME", "load the graph that -m, -b or -d has left in NAME.rgn"),
    ('e', "execute", "SCRIPT", "carry out statements; `-e help` lists them"),
    ('u', "unfold", "[M][F[FILE]]", "write the place/transition net; F is l, m, p or r"),
    ('D', "define", "NAME[=VALUE]", "define a preprocessor symbol, or an integer constant"),
    ('U', "undefine", "NAME", "undefine a symbol"),
    ('I', "include", "DIR", "look for included files here too"),
    ('R', "modular", "", "explore subnets by themselves"),
    ('r', "no-modular", "", "explore the flat net"),
    ('t', "tolerance", "N", "end a search after N errors"),
    ('E', "edges", "N", "report progress every N arcs"),
    ('j', "jobs", "N", "use N threads"),
    ('k', "connect", "PORT[/HOST]", "count with workers, or as one; the server's PORT@HOST leaves loopback"),
    ('w', "no-warnings", "", "print no warnings"),
    ('W', "warnings", "", "print warnings"),
    ('V', "version", "", "print the version"),
    ('h', "help", "", "print this"),
    ('C', "compile", "DIR", ""),
    ('c', "no-compile", "", ""),
    ('p', "property-translator", "COMMAND", ""),
    ('a', "array-limit", "N", ""),
    ('q', "quantification-limit", "N", ""),
    ('i', "width", "N", ""),
    ('H', "hashes", "H", ""),
    ('v', "verbose", "", ""),
    ('y', "no-compress-hidden", "", ""),
    ('z', "no-compress-paths", "", ""),
    ('Y', "compress-hidden", "", ""),
    ('Z', "compress-paths", "", ""),
    ('x', "radix", "BASE", ""),
    ('N', "name", "REGEXP", ""),
    ('n', "no-name", "REGEXP", ""),
];

pub fn usage() -> String {
    let described = OPTIONS.iter().filter(|option| !option.3.is_empty());
    let lines: String = described
        .map(|(letter, long, value, help)| {
            format!("  {:<34} {help}\n", format!("-{letter}, --{long} {value}"))
        })
        .collect();
    let idle: Vec<_> =
        OPTIONS.iter().filter(|option| option.3.is_empty()).map(|option| format!("-{}", option.0)).collect();
    format!("Usage: maria [options] scriptfile...\n\n{lines}\nAccepted, without effect: {}", idle.join(" "))
}

/// The options in order, each with its argument, and the script files.
pub type Arguments = (Vec<(char, String)>, Vec<String>);

pub fn parse(words: Vec<String>) -> Result<Arguments, String> {
    let (mut words, mut options, mut scripts) = (words.into_iter(), Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        let mut next = || words.next().ok_or_else(|| format!("the option `{word}` needs an argument"));
        if word == "--" {
            scripts.extend(words.by_ref());
        } else if let Some(long) = word.strip_prefix("--") {
            let (name, attached) =
                long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value.to_owned())));
            let exact = OPTIONS.iter().filter(|option| option.1 == name).collect::<Vec<_>>();
            let abbreviated = OPTIONS.iter().filter(|option| option.1.starts_with(name)).collect::<Vec<_>>();
            let (([option], _) | (_, [option])) = (&exact[..], &abbreviated[..]) else {
                return Err(format!("`--{name}` is no option, or starts several"));
            };
            options.push((
                option.0,
                if option.2.is_empty() { String::new() } else { attached.map_or_else(next, Ok)? },
            ));
        } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
            let mut letters = letters.chars();
            while let Some(letter) = letters.next().map(|letter| if letter == '?' { 'h' } else { letter }) {
                let option = OPTIONS
                    .iter()
                    .find(|option| option.0 == letter)
                    .ok_or_else(|| format!("there is no option {:?}", format!("-{letter}")))?;
                let attached =
                    if option.2.is_empty() { None } else { Some(letters.by_ref().collect::<String>()) };
                options.push((
                    letter,
                    if attached.as_deref() == Some("") { next()? } else { attached.unwrap_or_default() },
                ));
            }
        } else {
            scripts.push(word);
        }
    }
    Ok((options, scripts))
}

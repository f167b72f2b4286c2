# shellcheck shell=sh
# Reads the output of --json with grep and awk alone. $ROOT is the checkout.

# fields <JSON: lines such as "cases.0.findings.1.flags<tab>-Xptxas -O1".
fields() {
    grep -aoE '"([^"\\]|\\.)*"|[][{}]|[^][{}",:[:space:]]+' | awk -f "$ROOT/tests/gpu/lib/fields.awk"
}

# findings <FIELDS: lines such as "denormal trigger -use_fast_math because -ftz=true". One that was
# not confirmed ends in "unconfirmed".
findings() {
    awk -F '\t' '
        { value[$1] = $2 }
        $1 ~ /^cases\.[0-9]+\.findings\.[0-9]+\.kind$/ { found[++n] = $1 }
        function part(word, text) { return text == "" || text == "null" ? "" : word text }
        END {
            for (i = 1; i <= n; i++) {
                split(found[i], step, ".")
                at = "cases." step[2] ".findings." step[4] "."
                print value["cases." step[2] ".name"] " " value[at "kind"] \
                    part(" ", value[at "flags"]) part(" without ", value[at "without"]) \
                    part(" because ", value[at "because"]) \
                    (value[at "confirmed"] == "true" ? "" : " unconfirmed")
            }
        }'
}

# cells <FIELDS: case, flags, verdict and signature, separated by tabs.
cells() {
    awk -F '\t' -v OFS='\t' '
        { value[$1] = $2 == "null" ? "" : $2 }
        $1 ~ /^cases\.[0-9]+\.cells\.[0-9]+\.verdict$/ { found[++n] = $1 }
        END {
            for (i = 1; i <= n; i++) {
                split(found[i], step, ".")
                at = "cases." step[2] ".cells." step[4] "."
                print value["cases." step[2] ".name"], value[at "flags"], value[at "verdict"],
                    value[at "signature"]
            }
        }'
}

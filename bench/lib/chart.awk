# Lines of "LABEL<tab>MILLISECONDS" to a bar chart in SVG. Set `title`. Bars start at zero, and one
# that is longer than `limit` is cut and drawn with an open end.
BEGIN { FS = "\t"; left = 250; width = 400; top = 44; step = 28 }
{ label[NR] = $1; value[NR] = $2 }
END {
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\"", left + width + 100,
        top + NR * step + 8
    print " font-family=\"sans-serif\" font-size=\"14\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>"
    printf "<text x=\"12\" y=\"24\" font-weight=\"bold\">%s</text>\n", title
    for (i = 1; i <= NR; i++) {
        y = top + (i - 1) * step
        cut = value[i] > limit
        end = left + width * (cut ? 1 : value[i] / limit)
        printf "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", left - 8, y + 15, label[i]
        printf "<path d=\"M%d %d H%.1f %s H%d z\" fill=\"%s\"/>\n", left, y, end,
            cut ? "l-6 5 l6 5 l-6 5 l6 5" : "v20", left, label[i] ~ /^hardtack/ ? "#b5651d" : "#999"
        printf "<text x=\"%.1f\" y=\"%d\">%.0f ms</text>\n", end + 6, y + 15, value[i]
    }
    print "</svg>"
}

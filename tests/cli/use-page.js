// Appended to a report page by formats.bats. Uses it as a reader would, and leaves what it saw in
// an <output> element, as JSON in base64.
{
    const all = (selector) => [...document.querySelectorAll(selector)];
    const squares = () => all("#case-0 .map button").map((square) => square.textContent);
    const choose = (name, choice) => {
        const [select] = all(`select[name="${name}"]`);
        select.selectedIndex = [...select.options].findIndex((option) => option.text === choice);
        select.dispatchEvent(new Event("change"));
    };
    const seen = {
        sections: all("section").map((section) => section.id),
        answer: all(".answers tr")[0].textContent,
        squares: squares(),
        nights: all("#history tbody tr").length,
    };

    all('#case-0 .map [tabindex="0"]')[0].focus();
    document.activeElement.dispatchEvent(
        new KeyboardEvent("keydown", { key: "ArrowDown", bubbles: true }));
    seen.focused = document.activeElement.getAttribute("aria-label");
    document.activeElement.click();
    seen.inspected = all("dialog[open]")[0].textContent;
    seen.injected = all("img, i, b").length;
    all("dialog .close")[0].click();

    choose("Rows", "c");
    seen.turned = squares();
    choose("Verdict", "exit 1");
    seen.filtered = squares();

    const output = document.body.appendChild(document.createElement("output"));
    output.textContent = btoa(String.fromCharCode(...new TextEncoder().encode(JSON.stringify(seen))));
}

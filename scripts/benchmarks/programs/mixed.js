// A mixed load for a JavaScript engine: calls, objects, arrays, strings, regular expressions, JSON and compilation.
// Duktape runs ES5, and its host calls main.
/* eslint no-var: off, strict: off, no-unused-vars: [error, {varsIgnorePattern: main}] */
var state;
function random(limit) { return (state = state * 16807 % 2147483647) % limit; }
function word() {
    for (var text = "", n = 3 + random(6); n > 0; n--)
        text += String.fromCharCode(97 + random(12));
    return text;
}
function several(count, make) {
    for (var items = []; items.length < count;)
        items.push(make());
    return items;
}

function Tree(key) { this.key = key; this.left = this.right = null; }
Tree.prototype.insert = function (key) {
    var side = key < this.key ? "left" : "right";
    if (this[side])
        this[side].insert(key);
    else
        this[side] = new Tree(key);
};
Tree.prototype.height = function () {
    return 1 + Math.max(this.left ? this.left.height() : 0, this.right ? this.right.height() : 0);
};

var tasks = [
    function trees() {
        for (var tree = new Tree(5000), i = 0; i < 1200; i++)
            tree.insert(random(10000));
        return tree.height();
    },
    function primes() {
        var limit = 20000 + random(5000), crossed = new Uint8Array(limit), sum = 0;
        for (var i = 2; i < limit; i++) {
            if (crossed[i])
                continue;
            sum = (sum << 1 ^ i) & 0xffffff;
            for (var j = i * i; j < limit; j += i)
                crossed[j] = 1;
        }
        return sum;
    },
    function sorting() {
        return several(800, function () { return random(100000); })
            .sort(function (a, b) { return a - b; })
            .filter(function (x) { return x % 3; })
            .reduce(function (sum, x) { return (sum * 7 + x) % 1000003; }, 0);
    },
    function words() {
        var counts = {}, text = several(700, word).join(" ");
        text.replace(/([a-d]+)([e-h])/g, "$2$1").toUpperCase().split(/\s+/).forEach(function (each) {
            counts[each.slice(0, 3)] = (counts[each.slice(0, 3)] || 0) + 1;
        });
        return Object.keys(counts).length + text.indexOf("abc");
    },
    function json() {
        var records = several(200, function () { return {name: word(), size: random(9999), tags: several(2, word)}; });
        return JSON.stringify(JSON.parse(JSON.stringify(records)), null, 1).length;
    },
    function compiling() {
        for (var sum = 0, i = 0; i < 100; i++) {
            var body = "for (var i = 0; i < 5; i++) x += i * " + random(99) + "; if (x % 5 == 0) throw x; return x;";
            try {
                sum += new Function("x", body)(random(50));
            } catch (thrown) {
                sum -= thrown;
            }
        }
        return sum;
    }
];

function main(seed, rounds) {
    var checksum = 0;
    for (state = seed; rounds > 0; rounds--)
        tasks.forEach(function (task) { checksum = (checksum * 31 + task()) >>> 0; });
    return checksum;
}

"""Model-written words, names, labels and sentences, for the fillers of texts, lists and tables."""


def _split(text: str) -> list[str]:
    return [own.replace("_", " ") for own in text.split()]


WORDS = _split("""
abacus abbreviation absence accelerate accommodation accordion acknowledge acquaintance address
adventure aggressive algorithm alligator almond aluminium ambassador anchor anniversary antelope
apparatus appreciate apricot aquarium architecture armadillo artichoke asparagus assessment attic
avalanche avocado baboon badger balloon bamboo banana barracuda basketball beekeeper beginning
believe bicycle biodiversity blackberry blizzard blueberry bookkeeper boulevard broccoli bubble
buffalo bureaucracy butterfly cabbage calendar camouflage candle cappuccino carriage carrot cat
caterpillar cauliflower celebration cemetery chandelier characteristic cheese cherry chimney
chocolate chrysanthemum cinnamon circumference classroom coconut coffee colleague commission
committee communication compass computer connoisseur conscientious cooperation corridor cranberry
crocodile cucumber curriculum daffodil dandelion definitely democracy desk dessert development
dictionary difference dinosaur disappointment dog dolphin drawer dragonfly eagle earthquake eel
effervescent eggplant electricity elephant eleven embarrassment encyclopedia engineering
entrepreneur envelope environment equilibrium espresso exaggerate excellence experience
extraordinary falcon feather fig fireplace flamingo fluorescent football forest fox freezer
friendship fulfilment galaxy garden gazelle ginger giraffe glacier goddess gooseberry gorilla
government grammar grapefruit grasshopper guarantee guitar hammock handkerchief happiness harbour
hedgehog helicopter hello hippopotamus honey horizon hummingbird hypothesis icicle igloo illusion
imagination immediately incomprehensible independence indivisibility infrastructure initiative
intelligence international irresistible island ivory jacket jaguar jellyfish journey juggler
kaleidoscope kangaroo kayak kettle keyboard kitchen kiwi knowledge koala laboratory ladder lantern
lemon letter level library lighthouse lime lollipop longitude lullaby machine magnificent
maintenance mammal mango maple marshmallow mathematics mayonnaise meadow melon metamorphosis
millennium mirror miscellaneous mischievous misspell monopoly mountain mozzarella mushroom
necessary nectarine needle neighbourhood nevertheless nineteen noodle notebook nutmeg oak occasion
occurrence octopus olive onion onomatopoeia opportunity orange orchestra ostrich otter owl oxygen
pancake papaya parallel parliament parrot peach pear pencil penguin peppermint pepperoni
perseverance pharmaceutical philosophy photosynthesis piano pillow pineapple planet plum
pomegranate porcupine possession potato preferred pressure privilege programming pronunciation
psychology pumpkin puzzle pyramid python quarrel quartz queen questionnaire queue quince rabbit
raccoon radish railway rainbow raspberry receipt recommendation referee refrigerator
rendezvous repetition reservoir responsibility restaurant rhinoceros rhubarb rhythm river saffron
salmon satellite saxophone schedule scissors selflessness sentence separate serendipity
silhouette sleeveless sparrow spinach squirrel statistics strawberry strengths stressed submarine
successful sunflower supercalifragilistic surveillance sweet syllable symmetry table tangerine
tattoo telescope temperature thermometer thoroughly threshold tiger toffee tomato tomorrow
tortoise transformation trumpet tulip turquoise typewriter umbrella unbelievable uncopyrightable
understanding unicorn university unnecessary vacuum valley vanilla vegetable velvet village
vinegar violin volcano volleyball walnut walrus watermelon weather wheelbarrow whistle willow
window withhold wizard wolf woodpecker word xylophone yacht yellow yesterday yoghurt zebra zigzag
zoology zucchini antidisestablishmentarianism floccinaucinihilipilification otorhinolaryngology
""")
ACCENTED = _split("""
café naïve résumé jalapeño piñata façade déjà crème soufflé über Zürich fiancée smörgåsbord señor
São_Paulo Málaga Kraków Reykjavík protégé doppelgänger château entrée mañana Straße Ελλάδα привет
""")
EMOJI = _split("🙂 🎉 👍🏽 ❤️ 🇯🇵 🇧🇷 👩‍💻 👨‍👩‍👧 🔥 🍕 🐈 ✨ 🚀 🌍")
NAMES = _split("""
Aaron Abigail Aisha Alejandro Alice Amara Annabelle Ben Bianca Bob Carlos Carmen Chen Chloe Dana
Daniel Deepak Diego Elena Eli Emma Farah Fatima Felix Gabriel Grace Hannah Hassan Hugo Ian Imani
Ingrid Isabella Jack Jamal Jin Julia Kai Kenji Kofi Lara Leo Liam Lucy Marco Maria Maya Mei Nadia
Nina Noah Olga Omar Oscar Pablo Priya Quinn Rachel Raj Rosa Sam Sofia Sven Tara Theo Tom Uma Victor
Wei Will Ximena Yara Yusuf Zach Zoe
""")
PLACES = _split("""
Accra Albuquerque Amsterdam Argentina Athens Austin Bangkok Berlin Boston Brazil Cairo Canada
Chattanooga Chicago Cincinnati Connecticut Copenhagen Delhi Denmark Denver Dublin Edinburgh Egypt
Finland Geneva Ghana Hanoi Helsinki Honolulu India Istanbul Japan Kenya Lagos Leeds Liechtenstein
Lima Lisbon Los_Angeles Lyon Madagascar Madrid Massachusetts Mediterranean Mexico Milan Minnesota
Mississippi Morocco Nairobi New_York New_Zealand Norway Oslo Ottawa Paris Peru Philippines Porto
Prague Quito Rome San_Diego Saskatchewan Seattle Seoul Sydney Tallahassee Tennessee Tokyo Toronto
Uruguay Vienna Warsaw York Zambia
""")
GOODS = _split("""
apples bagels bananas batteries beans bread butter cereal cheddar chicken coffee crisps croissant
detergent dish_soap eggs flour grapes ham iced_tea jam juice latte lentils lettuce milk muffin oats
olive_oil onions pasta peanut_butter pizza rice salad salmon sandwich shampoo soup sparkling_water
sugar tea tofu tomatoes toothpaste wine yogurt burger fries lemonade pad_thai cheesecake
""")
PRODUCTS = _split("""
adapter backpack binder bolts bracket cable chair charger desk_lamp drill folder gadget gasket
gloves hammer headphones hinge hoodie jacket keyboard laptop marker monitor mouse mug notebook
paint paper pens plywood printer router screws shelf socks speaker stapler tape toner T-shirt
USB_hub valve webcam widget Widget_A Widget_B
""")
COSTS = _split("""
accounting advertising bus_pass cabin car_hire catering childcare cleaning clothes consulting
decorations dentist design dinner electricity flights flowers food fuel gas gifts groceries gym
haircut heating hosting hotel insurance internet labour laundry logo lunch materials medicine
mortgage museum music parking petrol photographer plumber postage printing rent repairs snacks
software souvenirs streaming supplies taxi tickets tolls train training travel utilities venue vet
water web_design
""")
TEAMS = _split("""
North South East West Central Marketing Engineering Support Finance Legal Operations HR Design
Online Retail Wholesale Alpha Bravo Delta EMEA APAC
""")
MONTHS = _split("""
January February March April May June July August September October November December
""")
WEEKDAYS = _split("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")

_WHO = (
    "{the {quick|old|little|tired|new|last} {fox|baker|train|teacher|robot|river|team|printer}|"
    "my {sister|neighbour|cat|boss|best friend}|our {shop|class|server|well-known chef}|nobody|"
    "everyone|she|he|it|a {stranger|small bird|good plan}|{name}}"
)
_DOES = (
    "{jumps over|painted|never found|is waiting for|walked past|will bring|doesn't like|sells|"
    "dreamed about|forgot|has ordered|can't see|loves|counted|quietly opened|wrote about}"
)
_WHAT = (
    "{the {lazy dog|blue door|morning paper|long road|final report|garden gate}|a {word}|"
    "{two|three|12|many} {apples|tickets|old maps|letters}|every {word}|some {word}|{place}}"
)
_WHEN = (
    "{||| today| before dawn| on the way home| in the rain| last week| again| at the station|"
    " without a word| after lunch| for the first time}"
)
_CLAUSE = f"{_WHO} {_DOES} {_WHAT}{_WHEN}"
SENTENCE = f"{_CLAUSE}{{|||| and {_CLAUSE}|, but {_CLAUSE}| because {_CLAUSE}}}"
PHRASE = (
    f"{{{_WHO} {_DOES} {_WHAT}|{{word}} {{word}}|{{word}} and {{word}}|{{word}} {{word}} {{word}}|"
    "{good|happy|hello|dear|open|fresh} {morning|birthday|there|world|friend|{word}}|"
    "{see you|thank you|call me|meet me|try it} {soon|later|very much|at noon|once more}}"
)
